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

	if ! command -v dpkg-query >/dev/null; then
		say "this is not Debian: install the equivalents of devtools/packages/ yourself"
		return
	fi
	installed=$(dpkg-query -W -f '${db:Status-Status},${Package},${Provides}\n' |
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

# configure [MESON OPTION...]
# shellcheck disable=SC2120 # only .ci/run passes options
configure() {
	if [[ ! -f $build/build.ninja ]]; then
		quietly meson setup "$@" "$build" "$top"
	elif [[ -n ${packages_changed:-} ]] || (($#)); then
		quietly meson setup --reconfigure "$@" "$build" "$top"
	fi || die "cannot configure $build"
}

# compile [TARGET...]
compile() {
	configure
	if [[ -t 2 ]]; then
		ninja -C "$build" "$@" >&2
	else
		quietly ninja -C "$build" "$@"
	fi || die "the build failed"
}
