# Writes a page of the manual from its source, the header templates and the tables.
#
#   awk -v version=V -v date=D -v common=DIRECTORY [-v redirects=1] \
#       -f man/page.awk -f scripts/expand-types.awk \
#       src/api/type_tables.h include/shmem.h.in include/shmemx.h.in src/util/settings.def X.page
#
# expand-types.awk reads the type tables and lends its functions; the rules here take the rest.
# With redirects=1 any number of sources may follow, and only lines "NAME PAGE" are printed.
#
# A source is man(7), in which a blank line starts a paragraph, `this` is bold, {this} is italic,
# and a reference such as oshrun(1) is set in bold. These lines are replaced:
#   @page SUMMARY       by the title and NAME; it comes first
#   @routines PATTERN   by nothing: the page documents the templates' prototypes whose names match
#                       these regular expressions, such as shmem_NAME_put(_nbi)?
#   @aliases            by nothing: the page documents the macros that rename a routine
#   @synopsis           by those prototypes, with their types and generic names
#   @use FILE           by man/common/FILE.txt
#   @settings           by the rows of settings.def
#   @example            by EXAMPLES, from the C file beside the source
#   @see REFERENCE...   by SEE ALSO and the list of every typed name; it comes last

FILENAME ~ /\.h\.in$/ {
    read_template_line()
    next
}
FILENAME ~ /settings\.def$/ {
    if (/^SETTING\(/) settings[++setting_count] = replaced($0, "\\\"", "\\(dq")
    next
}
FILENAME ~ /\.page$/ {
    convert($0)
    next
}

function fail(problem) {
    print FILENAME ":" FNR ": " problem | "cat >&2"
    exit 1
}

function out(line) {
    if (!redirects) print line
}

# Prototypes

function read_template_line(    row) {
    if (/^@each /) {
        begin_block()
    } else if (/^@end/) {
        in_block = 0
    } else if (/^#define shmemx?_[A-Za-z0-9_]* shmem_[A-Za-z0-9_]*$/) {
        for (row = 1; row <= (in_block ? rows[table] : 1); row++) aliases[++alias_count] = fill($2, row)
    } else if (/^[A-Za-z][A-Za-z0-9_ ]*[ *][a-z_][A-Za-z0-9_]*\(.*\);$/) {
        if (/^typedef /) return
        sub(/\(volatile /, "(")
        prototypes[++prototype_count] = $0
        table_of[prototype_count] = in_block ? table : "-"
        has_ctx[prototype_count] = in_block && with_ctx
        has_generic[prototype_count] = in_block && with_generic
    }
}

function routine_in(prototype) {
    match(prototype, /[A-Za-z0-9_]*\(/)
    return substr(prototype, RSTART, RLENGTH - 1)
}

function generic_of(p,    name) {
    name = routine_in(prototypes[p])
    sub(/NAME_/, "", name)
    return name
}

function claim_matching(pattern,    p, found) {
    for (p = 1; p <= prototype_count; p++) {
        if (routine_in(prototypes[p]) !~ "^(" pattern ")$") continue
        found = claimed[++claim_count] = p
        table = table_of[p]
        add_names(prototypes[p])
        if (has_ctx[p]) add_names(ctx_form(prototypes[p]))
        if (has_generic[p]) redirect(generic_of(p))
    }
    if (!found) fail("no routine in the headers matches " pattern)
}

function add_names(prototype,    row, name) {
    for (row = 1; row <= (table == "-" ? 1 : rows[table]); row++) {
        name = fill(routine_in(prototype), row)
        if (table != "-") typed_names = typed_names " " name
        redirect(name)
        if (name !~ /^shmemx_/ || name == "shmemx_malloc_with_hint") redirect("p" name)
    }
}

function claim_aliases(    i) {
    for (i = 1; i <= alias_count; i++) {
        typed_names = typed_names " " aliases[i]
        redirect(aliases[i])
    }
}

function redirect(name) {
    if (name in page_of && page_of[name] != page) fail(name " is also in " page_of[name])
    if (redirects && !(name in page_of)) print name, page
    page_of[name] = page
}

# Prototypes that share a table stand together, followed by what its placeholders mean.
function print_synopsis(    first, i, is_printed) {
    out(".SH SYNOPSIS")
    out(".B #include <" (page ~ /shmemx/ ? "shmemx" : "shmem") ".h>")
    for (first = 1; first <= claim_count; first++) {
        if (first in is_printed) continue
        table = table_of[claimed[first]]
        generic_names = ""
        out(".PP")
        out(".nf")
        for (i = first; i <= claim_count; i++) {
            if (table_of[claimed[i]] != table) continue
            is_printed[i] = 1
            print_forms(claimed[i])
        }
        out(".fi")
        if (table != "-") explain_table(has_ctx[claimed[first]])
    }
}

function print_forms(p) {
    print_prototype(prototypes[p])
    if (has_ctx[p]) print_prototype(ctx_form(prototypes[p]))
    if (has_generic[p]) generic_names = generic_names ", `" generic_of(p) "`"
}

function print_prototype(prototype,    list, count, i, line, piece) {
    if (table ~ /SIZES/) sub(/NAME/, "BITS", prototype)
    line = substr(prototype, 1, index(prototype, "("))
    count = split(substr(prototype, length(line) + 1), list, /, /)
    for (i = 1; i <= count; i++) {
        piece = list[i] (i < count ? "," : "")
        if (i > 1 && length(line " " piece) > 70) {
            out(styled_prototype(line))
            line = "       "
        }
        line = line (i > 1 ? " " : "") piece
    }
    out(styled_prototype(line))
}

function styled_prototype(line) {
    gsub(/NAME|TYPE|BITS/, "\\fI&\\fB", line)
    gsub(/[A-Za-z_]+(,|\);$)/, "\\fI&", line)
    gsub(/,|\);$/, "\\fB&", line)
    sub(/\(\\fIvoid/, "(void", line)
    return "\\fB" line "\\fR"
}

function explain_table(takes_ctx,    row, list, name) {
    for (row = 1; row <= rows[table]; row++) {
        name = names[table, row]
        if (table ~ /SIZES/ || name == types[table, row]) list = list ", `" name "`"
        else list = list ", `" types[table, row] "` (" name ")"
    }
    out(".PP")
    if (table ~ /SIZES/) {
        print_text("{BITS} is the size of an element: " substr(list, 3) ".")
        return
    }
    print_text("{TYPE} is one of " substr(list, 3) ". {NAME} is " \
        (list ~ /\(/ ? "the word in brackets, or else " : "") "the type itself.")
    if (generic_names == "") return
    print_text("In C11 and C++ these names choose the routine by the type of their arguments" \
        (takes_ctx ? ", with or without a context first" : "") ": " substr(generic_names, 3) ".")
}

# Settings

function print_settings(    i, field, quoted, values) {
    values["SWITCH"] = "`1`|`0`"
    values["SIZE"] = "{size}"
    values["NUMBER"] = "{number}"
    values["SECONDS"] = "{seconds}"
    values["TEXT"] = "{text}"
    for (i = 1; i <= setting_count; i++) {
        split(settings[i], field, /[(,] */)
        if (split(settings[i], quoted, /"/) != 7) fail("cannot read the row " settings[i])
        values["CHOICE"] = "`" quoted[4] "`"
        out(".TP")
        out(styled("`SHMEM_" field[2] "`" (field[4] == "FLAG" ? "" : "=" values[field[4]])))
        print_text(quoted[6] (quoted[2] == "" ? "" : " The default is `" quoted[2] "`."))
    }
}

# Text

# Not gsub, whose treatment of backslashes differs from one awk to the next.
function replaced(text, old, new,    at, result) {
    while ((at = index(text, old)) > 0) {
        result = result substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return result text
}

# So that code survives being copied from the screen.
function escaped(code) {
    code = replaced(replaced(code, "\\", "\\e"), "-", "\\-")
    return replaced(replaced(replaced(code, "'", "\\(aq"), "^", "\\(ha"), "~", "\\(ti")
}

function styled(text,    result, span) {
    while (match(text, /`[^`]*`|[{][^}]*[}]|[a-z_][a-z0-9_+]*\([1-8]\)/)) {
        result = result substr(text, 1, RSTART - 1)
        span = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        if (span ~ /^[`{]/) {
            result = result (span ~ /^`/ ? "\\fB" : "\\fI") \
                escaped(substr(span, 2, length(span) - 2)) "\\fR"
        } else {
            result = result "\\fB" substr(span, 1, length(span) - 3) "\\fR" \
                substr(span, length(span) - 2)
        }
    }
    return result text
}

function print_line(line) {
    out((line ~ /^[.']/ ? "\\&" : "") line)
}

function print_text(text,    words, count, i, line) {
    count = split(styled(text), words, " ")
    for (i = 1; i <= count; i++) {
        if (line != "" && length(line " " words[i]) > 76) {
            print_line(line)
            line = ""
        }
        line = line (line == "" ? "" : " ") words[i]
    }
    print_line(line)
}

function begin_page(summary) {
    page = FILENAME
    gsub(/.*\/|\.page$/, "", page)
    claim_count = 0
    typed_names = ""
    if (page in page_of) fail(page " is also in " page_of[page])
    page_of[page] = page
    out(".\\\" Generated from " page ".page: edit that file.")
    out(".TH " toupper(page) " 3 " date " \"Pashmina " version "\" \"Pashmina Manual\"")
    out(".nh")
    out(".ad l")
    out(".SH NAME")
    print_text(page " \\- " summary)
}

function convert_file(file,    line, status) {
    while ((status = (getline line < file)) > 0) {
        if (file ~ /\.c$/) print_line(escaped(line))
        else convert(line)
    }
    if (status < 0) fail("cannot read " file)
    close(file)
}

function print_example(    file) {
    file = FILENAME
    sub(/\.page$/, ".c", file)
    out(".SH EXAMPLES")
    out(".EX")
    convert_file(file)
    out(".EE")
    out(".nh") # .EE turns hyphenation back on, which would split names
}

function end_page(references) {
    gsub(/ /, ", ", references)
    out(".SH SEE ALSO")
    print_text(references)
    if (typed_names == "") return
    out(".SH TYPED NAMES")
    print_text(typed_names)
}

function convert(line,    words, count, rest, i) {
    count = split(line, words, " ")
    rest = substr(line, length(words[1]) + 2)
    if (line == "") out(".PP")
    else if (line ~ /^\./) out(line)
    else if (line !~ /^@/ && previous_line == ".TP") out(styled(line))
    else if (line !~ /^@/) print_text(line)
    else if (words[1] == "@page") begin_page(rest)
    else if (words[1] == "@routines") for (i = 2; i <= count; i++) claim_matching(words[i])
    else if (words[1] == "@aliases") claim_aliases()
    else if (words[1] == "@synopsis") print_synopsis()
    else if (words[1] == "@use") convert_file(common "/" rest ".txt")
    else if (words[1] == "@settings") print_settings()
    else if (words[1] == "@example") print_example()
    else if (words[1] == "@see") end_page(rest)
    else fail("no such directive as " words[1])
    previous_line = line
}
