#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvtd's command line and configuration file, its start and its stop.
# shellcheck source=app/rvt-test/lib.sh
. "$(dirname "$0")/../../../lib.sh"

plain() {
	printf '%s\n' '[port]' 'iface = eth7' 'ip = 10.0.0.1/24+fd00::1' 'lcores = 23' \
		'[clients]' 'group = 1234' 'socket = /run/a#b.sock' '[eal]' 'args = -m 64'
}

expect_settings() {
	cat >"$tmp/rvtd.ini"
	expect_equal "$(rvtd --config "$tmp/rvtd.ini" --dry-run)" "$(printf '%s\n' \
		'device: roce,iface=eth7,ip=10.0.0.1/24+fd00::1,lcores=23,progress=lcore' \
		'socket: /run/a#b.sock' 'group: 1234' 'eal: -m 64')"
}

file_reads_the_same_however_it_was_saved() {
	plain | expect_settings
	plain | sed 's/$/\r/' | expect_settings
	plain | sed '1s/^/\xef\xbb\xbf/' | expect_settings
	plain | sed 's/^/# about\n; this\n\n/; s/$/ # one\t; two/' | expect_settings
	plain | sed 's/^/ \t/; s/$/ \t/; s/ = /\t=   /; s/+/ +\t/; s/\[\(.*\)\]/[ \1 ]/' | expect_settings
	plain | sed 's/ = /=/' | head -c -1 | expect_settings
	plain | sed 's/ = /\xc2\xa0=\xc2\xa0/' | expect_settings
	plain | sed 's/^[^=]*/\U&/; s/= \(.*\)/= "\1"/' | expect_settings
	{ printf '# %0500d\n' 0 && plain; } | expect_settings
}

# Between them, these files have every key of version 1. They must never change.
file_of_version_1_opens_whole() {
	local files=$top/app/rvt-test/unit/app/rvtd/version1
	expect_equal "$(rvtd --config "$files/port.ini" --dry-run)" "$(printf '%s\n' \
		'device: roce,port=0000:3b:00.0,ip=10.0.0.1/24+fd00::1/64,gateway=10.0.0.254+fd00::fe,vlan=100,dscp=26,ecn=1,mtu=2048,mac=02:00:00:00:00:01,ring=512,buffers=4096,pcap=rvtd.pcap,name=fabric-b,progress=lcore,lcores=1,engines=1,threads=many,congestion=1,opfn=auto,loss=0,seed=7' \
		'socket: /run/rvt/fabric-b.sock' 'group: 0' 'eal: --log-level=pmd.*:info -m 64')"
	expect_text "$(rvtd --config "$files/iface.ini" --dry-run)" 'roce,iface=eth1,xdp=1,progress=auto'

	cd "$tmp"
	start rvtd --config "$files/memif.ini" >out
	wait_until grep -q 'serving 10.0.0.1 on clients.sock' out
	[[ -S wire.sock && -S clients.sock && -e rvtd.pcap ]] || fail "a key had no effect: $(ls)"
}

# refused LINE CAUSE, for the file on standard input
refused() {
	cat >"$tmp/bad.ini"
	expect_error "$tmp/bad.ini:$1: " rvtd --config "$tmp/bad.ini" --dry-run
	expect_error "$2" rvtd --config "$tmp/bad.ini" --dry-run
}

bad_file_is_refused_with_line_and_cause() {
	plain | sed 's/iface/ifac/' | refused 2 'unknown key "ifac"'
	plain | sed 's/0.1\//0.256\//' | refused 3 10.0.0.256
	plain | sed 's/0.1\//0.1 0\//' | refused 3 '10.0.0.1 0'
	plain | sed 's/24/24,10.0.0.2/' | refused 3 'cannot hold a comma'
	plain | sed 's/lcores.*/name = a, b/' | refused 4 'comma. Choose another name'
	plain | sed 's/= 23/= two/' | refused 4 'lcores= takes'
	plain | sed 's/ 23//' | refused 4 'has no value'
	plain | sed 's/lcores =/lcores/' | refused 4 'neither "key = value"'
	plain | sed 's/lcores.*/iface = eth8/' | refused 4 'already set on line 2'
	plain | sed 's/clients\]/clients/' | refused 5 'nor "[section]"'
	plain | sed 's/clients\]/& group = 1/' | refused 5 'on a line of its own'
	plain | sed 's/clients/users/' | refused 6 'unknown key group in [users]'
	plain | sed 's/1234/no-such-group/' | refused 6 'groupadd --system no-such-group'
	plain | sed "s/a#b/$(printf %0120d 0)/" | refused 7 '1 to 107 bytes'
	plain | sed "s/-m 64/$(printf %0300d 0)/" | refused 9 'longer than'
	plain | sed 1d | refused 1 'before any section'
	plain | iconv -t UTF-16 | refused 1 'save the file as UTF-8'
	plain | tr '\n' '\r' | refused 1 'bare CR'
	expect_error 'nothing under [port]' rvtd --config /dev/null
	expect_error 'No such file' rvtd --config "$tmp/absent.ini"
	expect_error 'Is a directory' rvtd --config "$tmp"
}

# systemd would otherwise start it again each second, and --dry-run would have passed it.
file_that_cannot_work_is_refused_before_the_port_is_opened() {
	plain | sed 's/lcores.*/engines = 17/' | refused 4 'from 1 to 16'
	plain | sed 's/lcores.*/engines = 2, 3/' | refused 4 'one value'
	plain | sed 's/= 23/= 2 3, 4/' | refused 4 'lcores= takes'
	plain | sed 's/lcores.*/progress = caller/' | refused 4 'nothing would run'
	plain | sed 's/lcores.*/loss = 0.1/' | refused 4 'give loss= to a client'
	{ echo && plain; } | sed 's/lcores.*/port = 0000:99:00.0/' | refused 2 'exactly one of'
	plain | sed 's/lcores.*/gateway = 10.9.9.9/' | refused 1 'in no subnet'
	plain | sed 's/lcores.*/mac = 02:00:00:00:00:01/' | refused 1 'mac= only with port='
	plain | sed 's/iface.*/memif = @x/; /^ip/d' | refused 1 'has no address'
}

file_may_name_several_cpus() {
	local given

	for given in '2-3' '2,4-5' '2 , 4-5' '[2, 4-5]' '"2, 4-5"'; do
		plain | sed "s/= 23/= $given/" >"$tmp/rvtd.ini"
		[[ $given == 2-3 ]] || given='[2,4-5]'
		expect_text "$(rvtd --config "$tmp/rvtd.ini" --dry-run)" ",lcores=$given,progress=lcore"
	done
}

file_may_name_another_driver() {
	printf '%s\n' '[port]' 'Driver = "hfi"' 'pci = 0000:3b:00.0' 'lcores = 2' >"$tmp/hfi.ini"
	expect_text "$(rvtd --config "$tmp/hfi.ini" --dry-run)" \
		'device: hfi,pci=0000:3b:00.0,lcores=2,progress=lcore'
	plain | sed 's/lcores.*/driver = hfi/' | refused 4 'first key'
	plain | sed 's/iface.*/driver = udp/' | refused 2 'port, not "udp"'
	plain | sed 's/iface.*/driver = hfi,pci=model/' | refused 2 'a line of its own'
	echo 'ip = 10.0.0.1/24' >>"$tmp/hfi.ini"
	expect_text "$(rvtd --config "$tmp/hfi.ini" --dry-run)" ip=10.0.0.1/24
	sed 's/^ip.*/ip = fd00::1\/64/' "$tmp/hfi.ini" | refused 5 IPv4
}

sample_is_valid_and_options_override_it() {
	local sample=$top/config/rvtd.ini
	expect_text "$(rvtd --config "$sample" --dry-run)" 'roce,port=0000:3b:00.0,ip=10.0.0.1/24'
	expect_text "$(rvtd --dev roce,iface=x --config "$sample" --dry-run)" 'roce,iface=x,progress=lcore'
}

bad_command_line_is_explained() {
	expect_error '--dev or --config' rvtd
	expect_error --frob rvtd --frob
	expect_error ' port, not "shm"' rvtd --dev shm
	expect_error 'nothing would run' rvtd --dev roce,memif=@x,progress=caller --socket "$tmp/s"
	expect_text "$(rvtd --help)" --dry-run
}

starts_once_and_stops_cleanly() {
	local command=(rvtd --dev "roce,memif=@rvtd-test-$BASHPID,ip=10.9.0.1/24,progress=auto")
	echo precious >"$tmp/file"
	expect_error 'is no socket' "${command[@]}" --socket "$tmp/file"
	ln -s file "$tmp/s.owners"
	expect_error 'choose another --socket' "${command[@]}" --socket "$tmp/s"
	expect_equal "$(<"$tmp/file")" precious

	start "${command[@]}" --socket "$tmp/new/s" >"$tmp/out"
	wait_until grep -q 'serving 10.9.0.1' "$tmp/out"
	expect_equal "$(stat -c %a "$tmp/new/s")" 600
	expect_error "process $pid already serves" "${command[@]}" --socket "$tmp/new/s"
	kill -TERM "$pid"
	wait "$pid"
	[[ ! -e $tmp/new/s ]] || fail "the socket was left behind"
}

# The unit has Type=notify, so without this message systemd would wait, and then kill rvtd.
tells_systemd_when_it_serves() {
	need_command /usr/bin/python3
	start /usr/bin/python3 -c 'import socket, sys
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind(sys.argv[1])
print(manager.recv(99).decode())' "$tmp/notify" >"$tmp/heard"
	wait_until test -S "$tmp/notify"
	NOTIFY_SOCKET=$tmp/notify start rvtd --socket "$tmp/s" \
		--dev "roce,memif=@rvtd-test-$BASHPID,ip=10.9.0.1/24,progress=auto"
	wait_until grep -qx READY=1 "$tmp/heard"
	[[ -S $tmp/s ]] || fail "rvtd was ready before its socket was"
}

run_cases file_reads_the_same_however_it_was_saved file_of_version_1_opens_whole \
	bad_file_is_refused_with_line_and_cause \
	file_that_cannot_work_is_refused_before_the_port_is_opened \
	file_may_name_several_cpus file_may_name_another_driver \
	sample_is_valid_and_options_override_it bad_command_line_is_explained \
	starts_once_and_stops_cleanly tells_systemd_when_it_serves
