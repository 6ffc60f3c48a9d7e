# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Shared by the scripts in this directory. Progress goes to standard error, so that a program's
# own output can be piped.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${RVT_BUILD:-$top/build}
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Prints the comment that follows the script's licence line.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0"
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif ! command -v sudo >/dev/null; then
		return 1
	elif [[ -t 0 ]]; then
		sudo "$@"
	else
		sudo -n "$@"
	fi
}

# install_packages LIST...: installs what is missing of each devtools/packages/LIST.txt.
install_packages() {
	local list package installed missing=()

	command -v apt-get >/dev/null || return 0 # configure() names what is missing
	installed=$(dpkg-query -W -f '${db:Status-Status},${Package},${Package}:${Architecture},${Provides}\n' |
		sed -n 's/ ([^)]*)//g; s/^installed,//p' | tr -s ', ' '\n')
	while read -r package; do
		grep -qxF -- "$package" <<<"$installed" || missing+=("$package")
	done < <(for list; do
		sed 's/#.*//' "$top/devtools/packages/$list.txt"
	done | awk 'NF { print $1 }' | sort -u)
	((${#missing[@]})) || return 0

	say "installing ${missing[*]}"
	as_root apt-get -qq update >&2 || true # one stale source need not stop the rest
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install -y --no-install-recommends "${missing[@]}" >&2 ||
		die "cannot install packages. As root, run: apt-get install ${missing[*]}"
	packages_changed=1
}

# Shows a command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# copy_sources DIR: makes it, and copies the tree there without its builds.
copy_sources() {
	mkdir "$1"
	tar -C "$top" -c --exclude=./.git --exclude='./build*' . | tar -C "$1" -x --no-same-owner
}

need_programs() {
	local name missing=()

	for name; do
		command -v "$name" >/dev/null || missing+=("$name")
	done
	((${#missing[@]} == 0)) || die "these programs are missing: ${missing[*]}. Install them first"
}

# configure [MESON OPTION...]: $RVT_SETUP may hold further options.
# shellcheck disable=SC2120 # most callers have no options
configure() {
	local options

	read -ra options <<<"${RVT_SETUP:-}"
	options+=("$@")
	need_programs meson ninja "${PKG_CONFIG:-pkg-config}"
	if [[ ! -f $build/build.ninja ]]; then
		quietly meson setup "${options[@]}" "$build" "$top"
	elif [[ -n ${packages_changed:-} ]] || ((${#options[@]})); then
		quietly meson setup --reconfigure "${options[@]}" "$build" "$top"
	fi || die "cannot configure $build"
}

# compile [TARGET...]
# shellcheck disable=SC2120 # some callers build everything
compile() {
	configure
	if [[ -t 2 ]]; then
		ninja -C "$build" "$@" >&2
	else
		quietly ninja -C "$build" "$@"
	fi || die "the build failed"
}

# meson_test SETUP [ARGS]: runs the tests, and prints the failures, the skips and the totals.
meson_test() {
	local log=$build/meson-logs/testlog-$1.json status=0

	need_programs jq
	rm -f "$log"
	# Many tests wait for timers, so one more runs than there are CPUs.
	# Meson's own totals count programs, not cases: the summary replaces them.
	MESON_TESTTHREADS=${MESON_TESTTHREADS:-$(($(nproc) + 1))} \
		meson test -C "$build" --no-rebuild --setup "$@" |
		sed -u '/^Summary of Failures:/,$d; /^Ok: /,$d' || status=$?
	[[ -s $log ]] || die "no test ran"
	jq -rsf "$top/devtools/test-summary.jq" "$log"
	return $status
}
