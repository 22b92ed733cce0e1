# Turns the assignment's Markdown into one page of HTML that prints well. It knows headings,
# paragraphs, lists, tables, code, bold, italics and links; anything else stays as it was typed.

function escape(text) {
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    gsub(/>/, "\\&gt;", text)
    gsub(/"/, "\\&quot;", text)
    return text
}

# Puts each match of `pattern`, less `marks` characters at either end, inside `tag`.
function tag_all(text, pattern, marks, tag,    done) {
    while (match(text, pattern)) {
        done = done substr(text, 1, RSTART - 1) \
            "<" tag ">" substr(text, RSTART + marks, RLENGTH - 2 * marks) "</" tag ">"
        text = substr(text, RSTART + RLENGTH)
    }
    return done text
}

# Only to a web page, a mail address or a file beside this one.
function link_all(text,    done, link, middle) {
    while (match(text, /\[[^][]+\]\(((https?|mailto):[^() ]+|[^():& ]+)\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        middle = index(link, "](")
        done = done substr(text, 1, RSTART - 1) \
            "<a href=\"" substr(link, middle + 2) "\">" substr(link, 1, middle - 1) "</a>"
        text = substr(text, RSTART + RLENGTH)
    }
    return done text
}

# Marks mean nothing inside code, so there they become entities before the others are looked for.
function inline(text,    pieces, count, i, done) {
    count = split(escape(text), pieces, "`")
    for (i = 1; i <= count; i++) {
        if (i % 2 == 0 && i < count) {
            gsub(/\*/, "\\&#42;", pieces[i])
            gsub(/\[/, "\\&#91;", pieces[i])
            done = done "<code>" pieces[i] "</code>"
        } else {
            done = done (i % 2 ? "" : "`") pieces[i]
        }
    }
    done = tag_all(done, "\\*\\*[^*]+\\*\\*", 2, "strong")
    return link_all(tag_all(done, "\\*[^* ][^*]*[^* ]\\*", 1, "em"))
}

# Prints the paragraph or item that has been gathered from several lines.
function flush() {
    if (gathered != "")
        print (block == "p" ? inline(gathered) : "<li>" inline(gathered) "</li>")
    gathered = ""
}

# Closes the open block, unless it is of this kind already, and opens one that is.
function enter(kind) {
    flush()
    if (kind == block)
        return 0
    if (block != "")
        print "</" block ">"
    if (kind != "")
        print "<" kind ">"
    block = kind
    blank_lines = ""
    return 1
}

function print_row(line, tag,    cells, count, i, row) {
    gsub(/\\\|/, "\001", line)
    gsub(/^\| *| *\| *$/, "", line)
    count = split(line, cells, / *\| */)
    for (i = 1; i <= count; i++)
        row = row "<" tag ">" inline(cells[i]) "</" tag ">"
    gsub(/\001/, "|", row)
    print "<tr>" row "</tr>"
}

NR == 1 {
    title = $0
    sub(/^#+ */, "", title)
    print "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">"
    print "<meta name=\"viewport\" content=\"width=device-width\">"
    print "<title>" escape(title) "</title>\n<style>"
    print "body { font: 11pt/1.4 Georgia, serif; max-width: 46em; margin: 2em auto; padding: 0 1em }"
    print "h1, h2, h3 { font-family: sans-serif; break-after: avoid }"
    print "code, pre { font: 9pt/1.3 Menlo, Consolas, monospace }"
    print "pre { border-left: 2px solid #aaa; padding-left: 1em; overflow-x: auto }"
    print "pre, tr, li { break-inside: avoid }\ntable { border-collapse: collapse; margin: 1em 0 }"
    print "td, th { border: 1px solid #bbb; padding: .2em .5em; text-align: left; vertical-align: top }"
    print "@media print { body { margin: 0; max-width: none } pre { white-space: pre-wrap } }"
    print "</style>"
}
/^ *```/ {
    fenced = !fenced
    enter(fenced ? "pre" : "")
    next
}
fenced { print escape($0); next }
/^[ \t]*$/ {
    if (block == "pre")
        blank_lines = blank_lines "\n"
    else if (block == "ul" || block == "ol")
        flush()
    else
        enter("")
    next
}
/^(    |\t)/ && gathered == "" {
    enter("pre")
    print blank_lines escape(substr($0, /^\t/ ? 2 : 5))
    blank_lines = ""
    next
}
match($0, /^#+ /) && RLENGTH <= 7 {
    level = RLENGTH - 1
    enter("")
    print "<h" level ">" inline(substr($0, level + 2)) "</h" level ">"
    next
}
/^\|[-:| ]+$/ && /-/ { next }
/^\|/ { print_row($0, enter("table") ? "th" : "td"); next }
match($0, /^ *([-*+]|[0-9]+\.) +/) {
    item = substr($0, RLENGTH + 1)
    enter(/^ *[0-9]/ ? "ol" : "ul")
    gathered = item
    next
}
{
    if (gathered == "")
        enter("p")
    gathered = gathered (gathered == "" ? "" : " ") $0
}
END {
    enter("")
    print "</html>"
}
