#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

run_cases 'perftest '{send,write,read,atomic}_{lat,bw}{,' -R'} \
	'perftest send_bw '{-e,'-c UC','-c UD -s 1024',--use-srq,'-q 4','-R -q 4'}
