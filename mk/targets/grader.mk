# The grader, which grade.sh runs, and the parts that it expects beside it.

.PHONY: grader grader-tools grader-path bench-grade
BENCHES += bench-grade

GRADER_FOLDER := $(TARGET)/grading
GRADER := $(GRADER_FOLDER)/grader
GRADER_TOOLS := $(addprefix $(GRADER_FOLDER)/tools/,mmbuild mmjail worker.o ignored_calls.o)
GRADER_NOTES := $(addprefix $(GRADER_FOLDER)/,home jail-options build-options compiler-version)

grader: $(GRADER) $(GRADER_NOTES) grader-tools $(GENERATED_TRACES)

test-programs: grader

grader-path: grader
	@printf '%s\n' $(call quote,$(GRADER))

$(GRADER): $(call objects,$(TARGET),src/grader/*.c) $(TARGET)/harness.a
	$(call say,LINK,the grader)
	@mkdir -p $(@D)
	$(Q)$(TARGET_LINK)

# A sanitizer can neither be linked statically nor live within the jail's limits.
ifeq ($(SANITIZE),)
grader-tools: $(GRADER_TOOLS)
else
grader-tools:
	@$(MAKE) -f $(ROOT)Makefile SANITIZE= GRADER_FOLDER=$(GRADER_FOLDER) \
	    CFLAGS=$(call quote,$(CFLAGS) -DSUPERVISOR_HAS_ASAN) $@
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
	@cp -f $< $@

$(GRADER_FOLDER)/tools/ignored_calls.o: $(IGNORED_CALLS)
	@cp -f $< $@

# What make knows and the grader must: a command that prints each.
NOTE_home = printf %s $(call quote,$(HOME_FOLDER))
NOTE_jail-options = $(print_jail_options)
NOTE_build-options = printf '%s\n' $(MMBUILD_OPTIONS)
NOTE_compiler-version = $(CC) --version; getconf GNU_LIBC_VERSION

$(GRADER_NOTES): FORCE
	@mkdir -p $(@D)
	@{ $(NOTE_$(@F)); } >$@.$$$$ && mv $@.$$$$ $@

bench-grade: grader $(HOST)/bench/stopwatch
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/grade.sh
