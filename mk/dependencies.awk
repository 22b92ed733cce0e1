# Turns the compiler's list of the files that it read into a rule on their contents.
# root is where the lab is, and object what was compiled.
{
    for (i = 1; i <= NF; i++) {
        path = substr($i, length(root) + 1)
        sub(/^(\.\/)+/, "", path)
        while (sub(/[^\/.]+\/\.\.\//, "", path))
            continue
        if ($i ~ /course_config\.h$/)
            config = " $(COURSE_CONFIG)"
        else if ($i != ":" && $i != "\\" && $i != "/dev/null")
            paths = paths " " path
    }
}

END { print object ": $(call contents," paths ")" config }
