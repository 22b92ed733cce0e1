#include "report/style.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

bool wants_colour(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_tinted(FILE *out, const struct text_style *style, enum tint tint, const char *text)
{
    static const char *const codes[] = {
        [TINT_STRONG] = "1", [TINT_GOOD] = "32", [TINT_BAD] = "1;31", [TINT_NOTE] = "33"};
    bool tinted = style->colour && tint != TINT_NONE;
    if (tinted)
        fprintf(out, "\033[%sm", codes[tint]);
    print_text(out, text);
    if (tinted)
        fputs("\033[0m", out);
}
