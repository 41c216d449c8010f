# Turn the stages' CSV tables into LaTeX commands, so that no number in the text is typed by hand.
BEGIN {
    FS = ","
    split("January February March April May June July August September October November December", MONTHS, " ")
    split("PM\\textsubscript{2.5} PM\\textsubscript{10} O\\textsubscript{3} NO\\textsubscript{2} SO\\textsubscript{2} CO", labels, " ")
    for (i = split("pm25 pm10 o3 no2 so2 co", names, " "); i; i--) LABELS[names[i]] = labels[i]
}

function cell(name) { return $position[name] }
function define(name, text) { print "\\newcommand{\\" name "}{" text "}" }
function number(value, decimals) { return sprintf("\\ensuremath{%." decimals "f}", value) }
function count(value) { return value < 1000 ? value : count(int(value / 1000)) sprintf("\\,%03d", value % 1000) }
function month_of(time) { return MONTHS[substr(time, 6, 2) + 0] " " substr(time, 1, 4) }
function verdict(p) {
    if (p == "") return "the record is too short to test"
    return (p + 0 < 0.05 ? "is" : "is not") " significant ($p " (p + 0 < 0.001 ? "< 0.001" : sprintf("= %.3f", p)) "$)"
}
function model_name(name) { return "\\texttt{\\detokenize{" name "}}" }
function with_interval(value, low, high) {
    if (low == "") return number(value, 1) "\\concentration"
    return number(value, 1) "\\concentration{} (95\\% CI " number(low, 1) " to " number(high, 1) ")"
}

# Keep the highest and the lowest value of a series, and where each was.
function note(series, value, place) {
    if (!(series in highest) || value + 0 > highest[series]) { highest[series] = value + 0; highest_at[series] = place }
    if (!(series in lowest) || value + 0 < lowest[series]) { lowest[series] = value + 0; lowest_at[series] = place }
}

FNR == 1 {
    table = FILENAME
    gsub(/.*\/|\.csv$/, "", table)
    for (i = 1; i <= NF; i++) position[$i] = i
    next
}
# A name in quotes may hold commas, and none is needed here.
{ gsub(/"[^"]*"/, "") }

table == "stations" && cell("n") > 0 {
    stations++
    readings += cell("n")
    if (!first || cell("first") < first) first = cell("first")
    if (cell("last") > last) last = cell("last")
    note("coverage", 100 * cell("coverage"))
    note("mean", cell("mean"))
    note("gap", cell("longest_gap"))
}
table == "filled" { filled += (cell(target "_filled") == "true"); empty += (cell(target) == "") }
table == "filling" && cell("gap_steps") == "all" {
    define("Hidden", count(cell("n")))
    define("FillError", number(cell("mae"), 1))
    define("InterpolationError", number(cell("interpolation_mae"), 1))
    define("FillCoverage", number(100 * cell("coverage"), 0))
}
table == "variation" && cell("cycle") == "hour" { note("hour", cell("mean"), sprintf("%02d:00", cell("hour"))) }
table == "variation" && cell("cycle") == "month" { note("month", cell("mean"), MONTHS[cell("month")]) }
table == "rose" && cell("calm") == "true" { define("Calms", number(cell("percent"), 1)) }
table == "rose" && cell("calm") == "false" && cell("n") > 0 {
    from[cell("wd")] += cell("n")
    total_from[cell("wd")] += cell("n") * cell("mean")
}
table == "trends" && FNR == 2 {
    define("TrendOf", LABELS[cell("variable")])
    define("Trend", with_interval(cell("slope"), cell("low"), cell("high")))
    define("TrendVerdict", verdict(cell("p")))
}
table == "results" && cell("model") != "persistence" && !models++ {
    define("Best", model_name(cell("model")))
    define("BestError", number(cell("rmse"), 1))
    define("Gain", with_interval(cell("gain"), cell("gain_low"), cell("gain_high")))
    define("GainVerdict", verdict(cell("p_holm")))
}
table == "results" && cell("model") == "persistence" { define("PersistenceError", number(cell("rmse"), 1)) }

END {
    define("Target", LABELS[target])
    if (match(horizons, /,[^,]*$/)) horizons = substr(horizons, 1, RSTART - 1) " and " substr(horizons, RSTART + 1)
    gsub(/,/, ", ", horizons)
    gsub(/\.\./, " to ", horizons)
    define("Horizons", horizons)
    define("Rival", model_name(rival))
    define("Stations", stations)
    define("Readings", count(readings))
    define("Period", month_of(first) " to " month_of(last))
    define("Coverages", number(lowest["coverage"], 1) " to " number(highest["coverage"], 1))
    define("Means", number(lowest["mean"], 1) " to " number(highest["mean"], 1))
    define("LongestGap", count(highest["gap"]))
    define("Filled", count(filled))
    define("LeftEmpty", empty ? count(empty) : "none")

    for (direction in from) note("wind", total_from[direction] / from[direction], direction + 0 "\\textdegree{}")
    for (i = split("Hour Month Wind", names, " "); i; i--) {
        series = tolower(names[i])
        define("Worst" names[i], highest_at[series] " (" number(highest[series], 1) "\\concentration)")
        define("Best" names[i], lowest_at[series] " (" number(lowest[series], 1) "\\concentration)")
    }
}
