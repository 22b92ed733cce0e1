# make handout, install and dist: three copies of the lab, each with what its users need.
# The first two follow COURSE and FORMULA: the course becomes the copy's default one.
# make course starts a course's folder.

##make course COURSE=folder [FROM=old-lab]
##                    start a course's folder, with an old lab's traces and edition
##make handout        build/malloclab-handout.tar.gz, for students
##make install        the commands mmlab, mmtrace and mmgrade, under PREFIX (/usr/local)
##make dist           build/malloclab.tar.gz, the source

.PHONY: course handout install uninstall dist

PREFIX := /usr/local

# What builds, runs, records and grades an mm.c. It holds no solution.
MACHINERY := Makefile mm.h memlib.h memlib.c mdriver.c grade.sh editions mk src tools \
             allocators/mm-naive.c

# $(call copy,PATHS,FOLDER): from the lab, into a folder that is quoted for the shell.
copy = mkdir -p $2 && to=$$(cd $2 && pwd) && (cd $(ROOT). && cp -R --parents $1 "$$to") && \
    chmod -R u+w $2

# Only bash expands the ~ of PREFIX=~/.local by itself.
expand_home = $(if $(filter ~ ~/%,$(firstword $1)),$(HOME)$(1:~%=%),$1)

needs = command -v $1 >/dev/null || { echo 'This needs $1; install it.' >&2; exit 1; }

# $(call archive,NAME): build/NAME.tar.gz from build/NAME, with nothing of the maker's account.
archive = $(call needs,tar); \
    tar -C build --owner=0 --group=0 --numeric-owner --sort=name -czf build/$1.tar.gz $1 && \
    rm -r build/$1 && echo 'Wrote build/$1.tar.gz'

# The lab's own folder is the default course.
THE_COURSE = $(call quote,$(or $(COURSE_FOLDER),$(ROOT).))

# An installed lab has it ready-made, since the file that it is cut from is a solution.
print_textbook = $(if $(wildcard $(ROOT)handout/mm-textbook.c),cat $(ROOT)handout/mm-textbook.c, \
    awk -f $(ROOT)tools/package/textbook.awk $(ROOT)allocators/mm-implicit.c)

# $(call copy_lab,FOLDER,CONFIG): the machinery, that config.h, and the files that the course
# supplies. Nothing else is taken from a course's folder, which holds its seed and its roster.
define copy_lab
	$(Q)$(call copy,$(MACHINERY),$1) && cp $2 $1/config.h
	$(Q)mkdir -p $1/handout && $(print_textbook) >$1/handout/mm-textbook.c
	$(Q)[ ! -d $(THE_COURSE)/supplied ] || cp -RL --no-preserve=mode $(THE_COURSE)/supplied $1
endef

# $(call copy_suite,FOLDER): the course's traces, with a list of them and their weights.
copy_suite = $(HOST)/mmtrace suite --lab $(ROOT)traces -o $1 $(THE_COURSE)
COPY_PARTS = $(GENERATED_TRACES) $(HOST)/mmtrace $(PINNED_CONFIG)

# $(call with_packages,FILES): writes the Debian packages that this course needs over @PACKAGES@.
PACKAGES = $(strip make gcc libc6-dev $(if $(filter 32,$(BITS)),gcc-multilib) \
    $(if $(findstring clang,$(CC)),clang))
with_packages = sed -i 's/@PACKAGES@/$(PACKAGES)/' $1

FROM :=

course: $(HOST)/mmtrace
	$(Q)CC=$(call quote,$(HOST_CC)) FORMULA=$(FORMULA) MMTRACE=$< MAKEFILE=$(ROOT)Makefile \
	    sh $(ROOT)tools/package/course.sh $(call quote,$(call expand_home,$(COURSE))) \
	    $(call quote,$(call expand_home,$(FROM)))

HANDOUT := build/malloclab-handout
HANDOUT_FILES := Makefile .gitattributes .gitignore .devcontainer .github .vscode
STAFF_TARGETS := bench* calibrate fuzz mutants package peers platforms suite test

# What these pages have from <!-- staff --> to <!-- end --> needs a checkout, and is left out.
STUDENT_DOCS := checker debugging driver libmm mmtrace profiling traces views

$(TARGET)/fill: $(TARGET)/tools/package/fill.o $(TARGET)/harness.a
	$(Q)$(TARGET_LINK)

test-programs: $(TARGET)/fill

# Only x86 has 32-bit programs, so on other processors such a course's container is emulated.
CONTAINER_PLATFORM = $(if $(filter 32,$(BITS)),--platform=linux/amd64 )

# The assignment's examples use the tiny traces, so they come along even if they are not listed.
handout: $(COPY_PARTS) $(TARGET)/fill
	$(Q)rm -rf $(HANDOUT)
	$(call copy_lab,$(HANDOUT)/driver,$(PINNED_CONFIG))
	$(Q)$(call copy,$(STUDENT_DOCS:%=docs/%.md),$(HANDOUT)/driver)
	$(Q)mkdir $(HANDOUT)/traces && cp $(ROOT)traces/tiny-*.rep $(HANDOUT)/traces
	$(Q)$(call copy_suite,$(HANDOUT)/traces)
	$(Q)cp -R $(addprefix $(ROOT)handout/,$(HANDOUT_FILES)) $(HANDOUT) && chmod -R u+w $(HANDOUT)
	$(Q)cd $(HANDOUT) && rm -rf driver/tools/package $(STAFF_TARGETS:%=driver/mk/targets/%.mk) && \
	    find driver/src/grader/platforms -type f ! -name '*.c' -delete && \
	    sed -i '/^<!-- staff -->$$/,/^<!-- end -->$$/d' driver/docs/*.md && \
	    sed -i 's,^FROM ,&$(CONTAINER_PLATFORM),' .devcontainer/Dockerfile && \
	    $(call with_packages,.devcontainer/Dockerfile .github/workflows/*) && \
	    printf '%s\n' -xc -Wall -Idriver/supplied -Idriver -Idriver/editions/include -DDRIVER \
	        $(EDITION_FLAGS) >compile_flags.txt && \
	    cp driver/allocators/mm-naive.c driver/handout/mm-textbook.c . && cp mm-naive.c mm.c
	$(Q)$(TARGET)/fill $(THE_COURSE) <$(ROOT)handout/assignment.md >$(HANDOUT)/README.md
	$(Q)[ ! -e $(THE_COURSE)/assignment.md ] || { echo && \
	    sed '1s/^\xEF\xBB\xBF//; s/\r$$//' $(THE_COURSE)/assignment.md; } >>$(HANDOUT)/README.md
	$(Q)awk -f $(ROOT)tools/package/printable.awk $(HANDOUT)/README.md >$(HANDOUT)/assignment.html
	$(Q)chmod -R a+rX $(HANDOUT) && $(call archive,malloclab-handout)

DESTINATION = $(DESTDIR)$(call expand_home,$(PREFIX))
INSTALLED = $(call quote,$(DESTINATION)/lib/malloclab)
COMMANDS = $(call quote,$(DESTINATION)/bin)

# These stay with whoever installs, who is not root if that was done through sudo.
SOLUTIONS := mm.c docs/mm.md docs/allocators.md \
    $(filter-out %/mm-naive.c,$(patsubst $(ROOT)%,%,$(wildcard $(ROOT)allocators/*)))

# The folder is closed until the solutions in it are. Without a course, no edition is pinned.
install: $(COPY_PARTS) mmtrace
	@[ ! $(INSTALLED) -ef $(ROOT). ] || { echo 'A lab cannot be installed over itself.' >&2; exit 1; }
	$(Q)$(remove_installed)
	$(Q)umask 022 && mkdir -p $(COMMANDS) $(INSTALLED) && chmod 700 $(INSTALLED)
	$(call copy_lab,$(INSTALLED),$(if $(COURSE),$(PINNED_CONFIG),$(COURSE_CONFIG)))
	$(Q)$(call copy,$(SOLUTIONS) docs handout traces README.md CHANGELOG.md,$(INSTALLED))
	$(Q)[ ! -e $(THE_COURSE)/traces.txt ] || $(call copy_suite,$(INSTALLED)/traces)
	$(Q)[ ! -e $(THE_COURSE)/assignment.md ] || cp $(THE_COURSE)/assignment.md $(INSTALLED)
	$(Q)cp --parents mmtrace $(RECORDER) $(INSTALLED)
	$(Q)cd $(INSTALLED) && chmod -R a+rX,go-w * && chmod 600 $(SOLUTIONS) && chmod 755 . && \
	    { [ "$$(id -u)" != 0 ] || chown "$${SUDO_UID:-0}" $(SOLUTIONS); }
	$(Q)cd $(COMMANDS) && ln -s ../lib/malloclab/mmtrace mmtrace && \
	    ln -s ../lib/malloclab/tools/package/mmlab.sh mmlab && ln -s ../lib/malloclab/grade.sh mmgrade
	@echo Installed mmlab, mmtrace and mmgrade in $(COMMANDS)

remove_installed = rm -rf $(INSTALLED) $(addprefix $(COMMANDS)/,mmlab mmtrace mmgrade)

uninstall:
	$(Q)$(remove_installed)

# Whatever else a checkout holds, such as a class's grades, stays out.
dist:
	@[ -d $(ROOT)tests ] || { echo 'An installed lab has no tests or benchmarks to pack.' \
	    'Run make dist in the source folder.' >&2; exit 1; }
	$(Q)rm -rf build/malloclab
	$(Q)$(call copy,$(MACHINERY:allocators/%=allocators) config.h mm.c bench docs handout tests traces \
	    README.md CHANGELOG.md .ci .clang-format .clang-tidy .gitignore,build/malloclab)
	$(Q)rm -rf build/malloclab/traces/synth-*.rep build/malloclab/tests/page/node_modules
	$(Q)$(call archive,malloclab)
