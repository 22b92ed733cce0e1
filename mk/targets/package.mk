# make handout, install and dist: three copies of the lab, each with what its users need.

.PHONY: handout install uninstall dist

PREFIX := /usr/local

# What builds, runs, records and grades an mm.c. It holds no allocator.
MACHINERY := Makefile config.h mm.h memlib.h memlib.c mdriver.c grade.sh editions mk src tools traces

# $(call copy,PATHS,FOLDER): from the lab, into a folder that is quoted for the shell.
copy = mkdir -p $2 && to=$$(cd $2 && pwd) && (cd $(ROOT). && cp -R --parents $1 "$$to") && \
    chmod -R u+w $2

# $(call archive,NAME): build/NAME.tar.gz from build/NAME, with nothing of the maker's account.
archive = command -v tar >/dev/null || { echo 'This needs tar; install it.' >&2; exit 1; }; \
    tar -C build --owner=0 --group=0 --numeric-owner --sort=name -czf build/$1.tar.gz $1 && \
    rm -r build/$1 && echo 'Wrote build/$1.tar.gz'

HANDOUT := build/malloclab-handout
STUDENT_TARGETS := driver grader jail libmm mmtrace profile view

# What these pages have from <!-- staff --> to <!-- end --> needs a checkout, and is left out.
STUDENT_DOCS := checker debugging driver libmm mmtrace profiling traces views

$(TARGET)/fill: $(TARGET)/tools/package/fill.o $(TARGET)/harness.a
	$(Q)$(TARGET_LINK)

test-programs: $(TARGET)/fill

# $(call pin,VARIABLE,SETTING,VALUE): a sed command for config.h, if the command line set VARIABLE.
pin = $(if $(filter command,$(origin $1)),s/^\(.define LAB_$2\) [0-9]*/\1 $3/;)
PINS = $(foreach name,EDITION ALIGNMENT BITS,$(call pin,$(name),$(name),$($(name)))) \
    $(call pin,CC,CLANG,$(if $(findstring clang,$(CC)),1,0))

handout: $(GENERATED_TRACES) $(TARGET)/fill
	$(Q)rm -rf $(HANDOUT)
	$(Q)$(call copy,$(MACHINERY) $(STUDENT_DOCS:%=docs/%.md),$(HANDOUT)/driver)
	$(Q)cd $(HANDOUT) && mv driver/traces traces && ln -s ../traces driver/traces && \
	    rm -r traces/*.sh driver/tools/package && \
	    find driver/mk/targets -type f $(STUDENT_TARGETS:%=! -name %.mk) -delete
	$(Q)sed -i '$(PINS)' $(HANDOUT)/driver/config.h
	$(Q)sed -i '/^<!-- staff -->$$/,/^<!-- end -->$$/d' $(HANDOUT)/driver/docs/*.md
	$(Q)cp $(ROOT)handout/Makefile $(HANDOUT)
	$(Q)cp $(ROOT)allocators/mm-naive.c $(HANDOUT)
	$(Q)cp $(ROOT)allocators/mm-naive.c $(HANDOUT)/mm.c
	$(Q)awk -f $(ROOT)tools/package/textbook.awk $(ROOT)allocators/mm-implicit.c >$(HANDOUT)/mm-textbook.c
	$(Q)$(TARGET)/fill <$(ROOT)handout/assignment.md >$(HANDOUT)/README.md
	$(Q)$(call archive,malloclab-handout)

# Only bash expands the ~ of PREFIX=~/.local by itself.
DESTINATION = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))
INSTALLED = $(call quote,$(DESTINATION)/lib/malloclab)
COMMANDS = $(call quote,$(DESTINATION)/bin)

install: $(GENERATED_TRACES) mmtrace uninstall
	$(Q)$(call copy,$(MACHINERY) mm.c allocators docs handout README.md,$(INSTALLED))
	$(Q)cp --parents mmtrace $(RECORDER) $(INSTALLED)
	$(Q)chmod -R a+rX $(INSTALLED)
	$(Q)mkdir -p $(COMMANDS) && cd $(COMMANDS) && ln -s ../lib/malloclab/mmtrace mmtrace && \
	    ln -s ../lib/malloclab/tools/package/mmlab.sh mmlab && ln -s ../lib/malloclab/grade.sh mmgrade
	@echo Installed mmlab, mmtrace and mmgrade in $(COMMANDS)

uninstall:
	$(Q)rm -rf $(INSTALLED) $(addprefix $(COMMANDS)/,mmlab mmtrace mmgrade)

# Whatever else a checkout holds, such as a class's grades, stays out.
dist:
	@[ -d $(ROOT)tests ] || { echo 'An installed lab has no tests or benchmarks to pack.' \
	    'Run make dist in the source folder.' >&2; exit 1; }
	$(Q)rm -rf build/malloclab
	$(Q)$(call copy,$(MACHINERY) mm.c allocators bench docs handout tests README.md .ci \
	    .clang-format .clang-tidy .gitignore,build/malloclab)
	$(Q)rm -rf build/malloclab/traces/synth-*.rep build/malloclab/tests/page/node_modules
	$(Q)$(call archive,malloclab)
