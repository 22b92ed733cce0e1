# What grading needs of the toolchain: where its files are, for the jail, and a static C library.

# A compiler with a sysroot of its own keeps its headers and libraries anywhere, so it is asked, in
# the empty environment that it will have. The command prints mmjail's options, one a line.
ask_compiler = env -i PATH="$$PATH" $(TARGET_CC)
print_jail_options = printf -- '--tool=%s\n' $(firstword $(CC)) $(OBJCOPY) $(OBJDUMP); \
    { $(ask_compiler) -print-search-dirs | sed -En 's/^(programs|libraries): =//p' | tr : '\n'; \
      $(ask_compiler) -E -v -x c /dev/null 2>&1 | sed -n '/search starts here/,/^End/s/^ //p'; } | \
    sed -n 's,^/,--read=/,p'

# Otherwise the first sign would be a linker's complaint about a file that is known to be good.
$(TARGET)/links-statically: | $(TARGET)/toolchain-works
	@echo 'int main(void) { return 0; }' | $(TARGET_CC) -static -x c -o /dev/null - -lm || { \
	    echo 'Grading needs the static C library. Install glibc-static (Fedora; on RHEL it is in' \
	        'the CodeReady Builder repository) or libc6-dev (Debian, Ubuntu).'; exit 1; } >&2
	@touch $@

grader: $(TARGET)/links-statically
