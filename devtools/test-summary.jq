# SPDX-License-Identifier: BSD-3-Clause
# Turns meson's testlog.json into the output of failures, the reasons for skips, and the totals.
# A test that prints TAP ("ok", "not ok", "# SKIP why") counts once per case, any other once.

def lines: (. // "") | split("\n") | map(select(. != ""));

def verdict:
	if .result == "OK" or .result == "EXPECTEDFAIL" then "passed"
	elif .result == "SKIP" then "skipped"
	else "failed" end;

def tap_cases:
	.name as $test | .stdout | lines[] | select(test("^(not )?ok( |$)")) |
	if startswith("not") then {verdict: "failed"}
	elif test("# *skip"; "i") then
		capture("^ok *[0-9]* *-? *(?<name>.*?) *# *skip[^ ]* *(?<why>.*)"; "i") +
		{verdict: "skipped", test: $test}
	else {verdict: "passed"} end;

def last_words: (.stderr | lines) + (.stdout | lines) | last // "no reason given" |
	sub("^(1\\.\\.0 *)?#? *skip[^ ]* *"; ""; "i");

# A crash or a skip that no case owns up to counts as one more.
def cases:
	verdict as $whole | [tap_cases] as $cases | $cases[],
	if ($cases | any(.verdict == $whole)) or ($whole == "passed" and $cases != []) then empty
	else {verdict: $whole, test: .name, name: "", why: last_words} end;

def failure:
	"--- \(.name): \(.result)",
	(.stdout | lines | map(select(test("^ok( |$)") | not)) | .[-100:][]),
	(.stderr | lines | .[-100:][]);

def skips:
	map(select(.verdict == "skipped")) | group_by([.test, .why])[] |
	(if length > 3 then "\(length) cases" else map(.name) | join(", ") end) as $names |
	"skipped \(.[0].test)\(if $names == "" then "" else " (\($names))" end): \(.[0].why)";

map(cases) as $cases |
($cases | skips),
(.[] | select([cases] | any(.verdict == "failed")) | failure),
(["passed", "failed", "skipped"] |
	map(. as $verdict | "\($cases | map(select(.verdict == $verdict)) | length) \(.)") | join(", "))
