# With rows.awk: prints the launches of one round, as "CONTENDER LAYOUT PROGRAM KERNEL...".
# Launches that are compared follow each other, as far as their rows do.

function need(contender, wanted,    part, launch, listed) {
    if (!selects(contenders, contender) || (contender, wanted) in planned)
        return
    planned[contender, wanted]
    split(wanted, part, "/")
    launch = contender " " part[1] " " part[2]
    if (part[3] ~ /-fill$/) # the counters are of a whole launch
        launch = launch " " part[3]
    else
        listed = " " part[3]
    if (!(launch in kernels_of))
        order[++launches] = launch
    kernels_of[launch] = kernels_of[launch] listed
}

END {
    for (row = 1; row <= rows; row++) {
        if (is_twin(against[row]))
            need("pashmina", against[row])
        need("pashmina", measurement[row])
        count = split(rivals(row), rival)
        for (i = 1; i <= count; i++)
            need(rival[i], measurement[row])
    }
    for (i = 1; i <= launches; i++)
        print order[i] kernels_of[order[i]]
}
