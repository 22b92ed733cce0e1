# The table of peers.sh. Each line of input is a trace: peers.c's line at 8-byte alignment
# ($1 to $7), its line at 16 ($8 to $14), and the two ceilings in percent ($15 and $16).

# Utilization has an arithmetic mean and speed a geometric one, as in the driver.
function percent(column, value) {
    sum[column] += value
    printf " %.1f%% |", value
}

function speed(column, libc_ns, ns) {
    if (ns > 0) {
        sum[column] += log(libc_ns / ns)
        printf " %.2fx |", libc_ns / ns
    } else {
        printf " absent |"
    }
}

BEGIN {
    print "| Trace | Utilization at 8 | Of ceiling | At 16 | Of ceiling | Speed at 8 | At 16" \
          " | mimalloc | tcmalloc | jemalloc |"
    print "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
}

{
    gsub(/.*\/|\.rep$/, "", $1)
    printf "| %s |", $1
    percent(1, 100 * $2)
    percent(2, 10000 * $2 / $15)
    percent(3, 100 * $9)
    percent(4, 10000 * $9 / $16)
    speed(5, $4, $3)
    speed(6, $11, $10)
    for (peer = 0; peer < 3; peer++)
        speed(7 + peer, $4, $(5 + peer))
    print ""
}

END {
    printf "| **mean** |"
    for (column = 1; column <= 4; column++)
        printf " %.1f%% |", sum[column] / NR
    for (; column <= 9; column++)
        if (column in sum)
            printf " %.2fx |", exp(sum[column] / NR)
        else
            printf " absent |"
    print ""
}
