# From a filled CSV table, given twice: the rows of its longest filled gap, with some rows on either side.
# `mark` names the column that marks what was filled.
BEGIN {
    FS = ","
    MARGIN = 96
}
FNR == 1 {
    # Counted from the right, since a station's name may hold commas.
    for (i = 1; i <= NF; i++) if ($i == mark) from_right = NF - i
    if (NR > 1) print
    next
}
NR == FNR {
    run = $(NF - from_right) != "true" ? 0 : $2 == previous ? run + 1 : 1
    previous = $2
    if (run > longest || FNR == 2) { longest = run; last = FNR; station = $2 }
    next
}
$2 == station && FNR > last - longest - MARGIN && FNR <= last + MARGIN
