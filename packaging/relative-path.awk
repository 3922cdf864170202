# Prints the path that leads from one absolute directory to another.
#
#   awk -f relative-path.awk FROM TO

function components(path, list,    parts, count, size, i) {
    count = split(path, parts, "/")
    for (i = 1; i <= count; i++) {
        if (parts[i] == "..") size -= size > 0
        else if (parts[i] != "" && parts[i] != ".") list[++size] = parts[i]
    }
    return size
}

BEGIN {
    from_size = components(ARGV[1], from)
    to_size = components(ARGV[2], to)
    while (shared < from_size && shared < to_size && from[shared + 1] == to[shared + 1]) shared++
    for (i = shared + 1; i <= from_size; i++) path = path "/.."
    for (i = shared + 1; i <= to_size; i++) path = path "/" to[i]
    print path == "" ? "." : substr(path, 2)
}
