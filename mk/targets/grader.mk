# The grader, which grade.sh runs, and the parts that it expects beside it.

.PHONY: grader grader-tools grader-path bench-grade
BENCHES += bench-grade

GRADER_FOLDER := $(TARGET)/grading
GRADER := $(GRADER_FOLDER)/grader
GRADER_SOURCES := $(addprefix src/grader/,*.c roster/*.c submissions/*.c similarity/*.c)
GRADER_TOOLS := $(addprefix $(GRADER_FOLDER)/tools/,mmbuild mmjail worker.o ignored_calls.o)
GRADER_NOTES := $(addprefix $(GRADER_FOLDER)/,home supplied jail-options build-options checksums \
                  starter-naive starter-textbook starter-course)

# Every byte of a compressed download goes through this.
HOT_SOURCES += src/grader/submissions/inflate
APART += src/grader/submissions/inflate

grader: $(GRADER) $(GRADER_NOTES) grader-tools $(GENERATED_TRACES)

test-programs: grader

grader-path: grader
	@printf '%s\n' $(call quote,$(GRADER))

$(GRADER): $(call objects,$(TARGET),$(GRADER_SOURCES)) $(TARGET)/harness.a
	$(call say,LINK,the grader)
	$(Q)$(TARGET_LINK)

# A sanitizer can neither be linked statically nor live within the jail's limits.
ifeq ($(SANITIZE),)
grader-tools: $(GRADER_TOOLS)
else
grader-tools:
	@$(MAKE) -f $(ROOT)Makefile SANITIZE= GRADER_FOLDER=$(GRADER_FOLDER) \
	    LAB_CFLAGS=$(call quote,$(LAB_CFLAGS) -DSUPERVISOR_HAS_ASAN) $@
endif

$(GRADER_TOOLS): | $(GRADER_FOLDER)/tools
$(GRADER_FOLDER)/tools:
	@mkdir -p $@

$(GRADER_FOLDER)/tools/mmjail: $(call objects,$(HOST),src/grader/jail/*.c src/util/*.c)
	$(Q)$(HOST_LINK)

$(GRADER_FOLDER)/tools/worker.o: $(TARGET)/src/worker/main.o $(TARGET)/harness.a \
                                 $(ROOT)src/worker/exports.txt
	$(hide_symbols)

$(GRADER_FOLDER)/tools/mmbuild: $(MMBUILD)
	@$(call atomically,cp $< $(DRAFT))

$(GRADER_FOLDER)/tools/ignored_calls.o: $(IGNORED_CALLS)
	@$(call atomically,cp $< $(DRAFT))

# What make knows and the grader must: a command that prints each.
NOTE_home = printf %s $(call quote,$(HOME_FOLDER))
NOTE_supplied = printf %s $(call quote,$(SUPPLIED))
NOTE_jail-options = $(print_jail_options)
NOTE_build-options = printf '%s\n' $(MMBUILD_OPTIONS)
NOTE_starter-naive = cat $(ROOT)allocators/mm-naive.c 2>/dev/null || :
NOTE_starter-textbook = cat $(ROOT)handout/mm-textbook.c 2>/dev/null || \
    awk -f $(ROOT)tools/package/textbook.awk $(ROOT)allocators/mm-implicit.c 2>/dev/null || :
NOTE_starter-course = $(if $(COURSE),cat $(call quote,$(COURSE_FOLDER)/mm.c) 2>/dev/null ||) :

# All that measures a submission. A config.h is not among it: the grader knows which settings count.
NOTE_checksums = $(CC) --version; getconf GNU_LIBC_VERSION; \
    echo $(call quote,$(EDITION) $(ALIGNMENT) $(BITS) $(LAB_CFLAGS)); \
    { (cd $(ROOT). && find mm.h memlib.[ch] editions mk src -type f ! -name config.h -exec cksum {} +); \
    $(if $(SUPPLIED),(cd $(call quote,$(SUPPLIED)) && find -L . -type f -exec cksum {} +);) \
    } 2>/dev/null | LC_ALL=C sort

$(GRADER_NOTES): FORCE
	@$(call update,$(NOTE_$(@F)))

bench-grade: grader $(HOST)/bench/stopwatch
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/grade.sh
