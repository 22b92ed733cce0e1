# shellcheck shell=bash
# The trace reader: every dialect, what people type, what it refuses, and its limits.
# shellcheck source=tests/trace_lib.sh
source "$ROOT/tests/trace_lib.sh"

# refused TEXT REGEX: a file with that text, as printf %b has it, gets that message.
refused() {
    printf %b "$1" >bad.rep
    run 2 mmtrace stats bad.rep
    has err "bad.rep$2"
}

test_every_header_is_read() {
    local name weight
    for name in 2002:1 2015:2 2017:3 headerless:1; do
        weight=${name#*:}
        equal "$(summary "$ROOT/tests/traces/${name%:*}.rep")" "6 575 $weight"
        lacks err .
    done
}

test_null_zero_and_reused_ids() {
    equal "$(summary "$ROOT/tests/traces/corners.rep")" "8 42 0"
    has out 'corner cases +6$'
    has out 'never freed +2$'
}

test_missing_sizes_repeat_the_last_with_one_warning() {
    equal "$(summary "$ROOT/tests/traces/missing-sizes.rep")" "5 64 1"
    has err 'missing-sizes.rep:7: warning: the size is missing.*\(25\)'
    equal "$(wc -l <err)" 1
}

test_surplus_request_is_ignored_with_a_warning() {
    equal "$(summary "$ROOT/tests/traces/surplus.rep")" "2 30 1"
    has err 'surplus.rep:7: warning: the header says 2 requests'
}

test_first_number_that_fits_no_edition_is_a_warning() {
    printf '7\n1\n1\n0\na 0 5\n' >odd.rep
    equal "$(summary odd.rep)" "1 5 1"
    has err 'odd.rep:1: warning: 7 is neither a weight'
}

test_giant_peak_does_not_wrap() {
    equal "$(summary "$ROOT/tests/traces/giant.rep")" "3 18446744073709551615 0"
}

test_trace_typed_by_hand() {
    printf '\xef\xbb\xbf# mine\r\n 2\r\n02 # ids\r\n4\r\n0\r\n\r\nA\t0\t010\r\n  a 1 9#x\r\nF -1\r\nf 00' \
        >'my trace.rep'
    equal "$(summary 'my trace.rep')" "4 19 2"
    lacks err .
}

test_line_ending_split_between_reads_counts_once() {
    local pad
    for pad in '' ' '; do
        { printf '%s' "$pad" && awk 'BEGIN { while (n++ < 70000) printf "\r\n"; print "x" }'; } >t.rep
        run 2 mmtrace stats t.rep
        has err 't.rep:70001: unknown request'
    done
}

test_bad_requests_name_line_and_cause() {
    refused 'a 0 8\nm 1 8\n' ':2: unknown request "m"'
    refused 'My trace\na 0 8\n' ':1: unknown request "My".*title or comment starts with #'
    refused 'a 0 8\n\na 0 9\n' ':3: id 0 is still live, from line 1'
    refused 'a 0 8\nf 0\nf 0\n' ':3: id 0 is not live: it was already freed at line 2'
    refused 'a 0 8\nr 0 0\nf 0\n' ':3: id 0 is not live: it was already freed at line 2'
    refused 'f -1\nf 0\n' ':2: id 0 is not live: it was never allocated'
    refused 'a 0\n' ':1: the size is missing'
    refused 'a 0 8\nr 0\n' ':2: the size is missing'
    refused 'a 0 8\nf\n' ':2: the id is missing'
    refused 'a 0 8\nf 0 8\n' ':2: unexpected "8"'
    refused 'a 0 8 f 0\n' ':1: unexpected "f"'
    refused 'f -1 8\n' ':1: unexpected "8"'
}

test_bad_numbers_name_line_and_cause() {
    refused 'a 0 -8\n' ':1: the size "-8" is negative'
    refused 'a -1 8\n' ':1: the id "-1" is negative'
    refused 'f -10\n' ':1: the id "-10" is negative'
    refused 'a 0 2.5\n' ':1: the size "2.5" is fractional'
    refused 'a 0 18446744073709551616\n' ':1: the size "[0-9]+" is too large'
    refused 'a 0 0x10\n' ':1: the size "0x10" is not a number'
    refused 'a 0\xc2\xa08\n' ':1: .*no-break space'
    refused 'a 0 \x1b[2J\n' ':1: the size "\\x1b\[2J"'
}

test_bad_headers_name_line_and_cause() {
    refused '1\n2\n3\n0\na 0 8\nf 0\n' ':6: the file ends after 2 requests, but its header says 3'
    refused '1\n1\n1\na 0 8\n' ':4: the header stops after 3 of its 4 numbers'
    refused '1\n' ':1: the header stops after 1 of'
    refused '1\n-1\n1\n0\na 0 8\n' ':2: .*"-1" is negative'
    refused '1 1 1 0\na 0 8\n' ':1: .*one number a line'
}

test_files_that_are_not_traces() {
    refused '' ': the trace is empty'
    refused '# nothing\n' ':1: the trace is empty'
    refused '\xff\xfea\0 \0' ': this file is UTF-16'
    refused '\x1f\x8b\x08\0' ': .*gzip'
    refused 'a 0 8\n\x7fELF\0' ':2: .*binary'
    run 2 mmtrace stats absent.rep
    has err 'absent.rep: cannot open it: No such file'
    run 2 mmtrace stats .
    has err 'Is a directory'
}

test_huge_ids_and_claims_cost_nothing() {
    run 0 capped 2 mmtrace stats "$ROOT/tests/traces/huge-ids.rep"
    has out 'peak live bytes +18 '
    printf '1\n9000000000\n1\n0\na 8999999999 8\n' >ids.rep
    run 0 capped 2 mmtrace stats ids.rep
    printf '1\n1\n100000000\n0\na 0 8\n' >claim.rep
    run 2 capped 2 mmtrace stats claim.rep
    has err 'ends after 1 request, but its header says 100000000'
}

test_ids_that_share_their_low_bits_read_in_linear_time() {
    awk 'BEGIN { while (n++ < 200000) printf "a %.0f 1\n", n * 4294967296 }' >spread.rep
    run 0 capped 5 mmtrace stats spread.rep
    has out 'peak live blocks +200000$'
}

test_limits_are_refused_at_once() {
    printf '1\n1\n120000001\n0\na 0 8\n' >many.rep
    run 2 capped 2 mmtrace stats many.rep
    has err 'many.rep:3: more requests than the limit of 120000000'
    run 2 capped 2 mmtrace stats <(tr '\0' 7 </dev/zero)
    has err ':1: this line is over the limit of 65536 bytes'
    printf '%-65536s\n' 'a 0 8' >longest.rep
    equal "$(summary longest.rep)" "1 8 1"
}

test_what_is_written_reads_back() {
    run 0 "$PROGRAMS/trace_properties" reads-back
}

test_any_trace_reads_the_same_as_typed() {
    run 0 "$PROGRAMS/trace_properties" reads-as-typed
}
