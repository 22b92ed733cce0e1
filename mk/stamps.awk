# Takes cksum's output, and rewrites the stamp in `folder` of each file that has changed. Prints the
# stamps of files that have gone: once those are removed, whatever was built from them is rebuilt.
{
    gsub("/", "@", $3)
    present[$3]
    stamp = folder "/" $3
    old = ""
    getline old <stamp
    close(stamp)
    if (old != $1) {
        print $1 >stamp
        close(stamp)
    }
}

END {
    listing = "find " folder " -type f -printf '%f\\n'" # ls fails under some versions of gVisor
    while ((listing | getline name) > 0)
        if (!(name in present))
            print folder "/" name
}
