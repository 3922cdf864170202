# With rows.awk: turns lines of "CONTENDER MEASUREMENT FIGURE" into Markdown tables.
# A figure is in nanoseconds, or in its target's unit, or the word "failed".

BEGIN {
    heading["pashmina"] = "Pashmina"
    heading["ompi4"] = "Open MPI 4"
    heading["ompi5"] = "Open MPI 5"
    heading["bare"] = "Bare"
    NEAR_BARE = 1.2
}

$3 == "failed" {
    failed[$1, $2]
    next
}

{
    if (!(($1, $2) in best) || $3 + 0 < best[$1, $2])
        best[$1, $2] = $3 + 0
    if (!(($1, $2) in worst) || $3 + 0 > worst[$1, $2])
        worst[$1, $2] = $3 + 0
}

# One failed round spoils the measurement.
function known(who, what) {
    return (who, what) in best && !((who, what) in failed)
}

function ran(who, what) {
    return (who, what) in best || (who, what) in failed
}

function digits(value) {
    return sprintf(value >= 99.95 ? "%.0f" : value >= 9.995 ? "%.1f" : "%.2f", value)
}

function duration(ns) {
    if (ns >= 999.5e6)
        return digits(ns / 1e9) " s"
    if (ns >= 999.5e3)
        return digits(ns / 1e6) " ms"
    return ns >= 999.5 ? digits(ns / 1e3) " us" : digits(ns) " ns"
}

function unit_of(row,    unit) {
    unit = target[row]
    sub(/^[<>=+]+[0-9.]+/, "", unit)
    return unit
}

function limit_of(row,    limit) {
    limit = target[row]
    sub(/^[<>=+]+/, "", limit)
    return limit + 0
}

function cell(who, what, unit,    low, high) {
    if (!known(who, what))
        return ran(who, what) ? "failed" : ""
    low = best[who, what]
    high = worst[who, what]
    if (unit != "")
        return digits(low) " to " digits(high) " " unit
    return duration(low) sprintf(" (+%.0f%%)", 100 * (high / low - 1))
}

# What Pashmina's figure is compared with, or 0 if that was not measured.
function reference(row,    what, names, count, i, least) {
    if (is_twin(against[row]))
        return known("pashmina", against[row]) ? best["pashmina", against[row]] : 0
    what = measurement[row]
    count = split(against[row] == "peers" ? "ompi4 ompi5" : against[row], names)
    for (i = 1; i <= count; i++)
        if (known(names[i], what) && (!least || best[names[i], what] < least))
            least = best[names[i], what]
    return least + 0
}

function wording_of_target(row) {
    if (target[row] ~ /^>=/)
        return limit_of(row)
    if (target[row] ~ /^<=/)
        return "at most " limit_of(row)
    if (target[row] ~ /^\+/)
        return "at most +" limit_of(row) " ns"
    return "under " limit_of(row) " " unit_of(row)
}

# Returns the verdict, and leaves the comparison in the variable ratio.
function judge(row,    what, ours, theirs, met) {
    ratio = ""
    what = measurement[row]
    if (!known("pashmina", what))
        return ran("pashmina", what) ? "failed" : "not run"
    if (against[row] == "-")
        return worst["pashmina", what] < limit_of(row) ? "met" : "missed"
    ours = best["pashmina", what]
    theirs = reference(row)
    if (theirs && target[row] ~ /^>=/) {
        ratio = digits(theirs / ours)
        met = theirs / ours >= limit_of(row)
    } else if (theirs && target[row] ~ /^<=/) {
        ratio = digits(ours / theirs)
        met = ours / theirs <= limit_of(row)
    } else if (theirs) {
        ratio = sprintf("%+.1f ns", ours - theirs)
        met = ours - theirs <= limit_of(row)
    }
    if (met)
        return "met"
    if (rivals(row) ~ /bare/ && known("bare", what) && ours <= NEAR_BARE * best["bare", what])
        return "met (near bare)"
    return theirs ? "missed" : "not compared"
}

function add_cell(text) {
    line = line (text == "" ? "" : " " text) " |"
}

# A table has only the columns that one of its rows fills.
function print_table(first, last,    all, column, columns, i, row, twins, rule, verdict) {
    split("pashmina ompi4 ompi5 bare", all)
    for (i = 1; i in all; i++)
        for (row = first; row <= last; row++)
            if (ran(all[i], measurement[row])) {
                column[++columns] = all[i]
                break
            }
    for (row = first; row <= last; row++)
        twins += is_twin(against[row])

    line = "| Kernel |"
    for (i = 1; i <= columns; i++)
        add_cell(heading[column[i]])
    if (twins)
        add_cell("Twin")
    if (against[first] != "-")
        add_cell(target[first] ~ /^>=/ ? "Times faster" : "Cost")
    line = line " Target | Result |"
    rule = line
    gsub(/[^|]+/, "---", rule)
    printf "\n### %s\n\n%s\n%s\n", title[first], line, rule

    for (row = first; row <= last; row++) {
        verdict = judge(row)
        tally[verdict ~ /^met/ ? "met" : verdict == "missed" ? "missed" : "other"]++
        line = "| " kernel[row] ": " description[row] " |"
        for (i = 1; i <= columns; i++)
            add_cell(cell(column[i], measurement[row], unit_of(row)))
        if (twins)
            add_cell(cell("pashmina", against[row], ""))
        if (against[first] != "-")
            add_cell(ratio)
        add_cell(wording_of_target(row))
        add_cell(verdict ~ /^(missed|failed)$/ ? "**" verdict "**" : verdict)
        print line
    }
}

END {
    for (start = 1; start <= rows; start = end + 1) {
        for (end = start; end < rows && title[end + 1] == title[start]; end++)
            ;
        print_table(start, end)
    }
    printf "\n%d met, %d missed, %d not judged\n", tally["met"], tally["missed"], tally["other"]
}
