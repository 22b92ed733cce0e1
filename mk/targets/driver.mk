# ./mdriver: the harness, compiled once for each configuration, and linked with $(MM).

all: mdriver

OBJDUMP ?= $(shell $(CC) -print-prog-name=objdump)
HOME_FOLDER := $(shell cd $(ROOT). && pwd -P)

# The stages that judge an allocator. They hold none, so the grader is built from them too.
HARNESS_SOURCES := memlib.c editions/*.c src/util/*.c src/trace/*.c src/worker/*.c src/driver/*.c \
                   src/analysis/*.c src/analysis/*/*.c
# These two are linked on their own: each defines names that another object has too.
IGNORED_CALLS := $(TARGET)/src/worker/ignored_calls.o
HARNESS_OBJECTS := $(filter-out $(IGNORED_CALLS) %/worker/main.o, \
                                $(call objects,$(TARGET),$(HARNESS_SOURCES)))

$(TARGET)/harness.a: $(HARNESS_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# Joins a program's main object with what it needs of the harness, and hides every name that a
# submission has no business with. Only the submission calls the hooks, so they are asked for.
define hide_symbols
	$(Q)$(TARGET_CC) -r -nostdlib -Wl,--build-id=none -u __tsan_init -o $@.tmp $(filter %.o %.a,$^)
	$(Q)$(OBJCOPY) --wildcard --keep-global-symbols=$(ROOT)src/worker/exports.txt $@.tmp $@
	@rm $@.tmp
endef

$(TARGET)/mdriver.hidden.o: $(TARGET)/mdriver.o $(TARGET)/harness.a $(ROOT)src/worker/exports.txt
	$(call say,CC,the driver)
	$(hide_symbols)

MMBUILD := $(HOST)/mmbuild
$(MMBUILD): $(call objects,$(HOST),src/compile/*.c src/util/*.c editions/edition.c)
	$(Q)$(HOST_LINK)

# mmbuild's options for this configuration, and what it links beside an object whose symbols are hidden.
MMBUILD_OPTIONS = --home $(call quote,$(HOME_FOLDER)) --cc $(call quote,$(strip $(TARGET_CC))) \
    --objcopy $(call quote,$(OBJCOPY)) --objdump $(call quote,$(OBJDUMP)) \
    --edition $(EDITION) --alignment $(ALIGNMENT)

SUBMISSION := build/submission
BUILD_DRIVER = $(MMBUILD) --source $(call quote,$(MM)) --folder $(SUBMISSION) $(MMBUILD_OPTIONS) \
    $(if $(FIT),--fit $(FIT)) $(if $(filter-out 0,$(DEBUG)),--debug) -- \
    $(DRIVER_EXTRAS) $(TARGET)/mdriver.hidden.o $(IGNORED_CALLS) \
    -no-pie $(SANITIZERS) $(LDFLAGS) -lm -o mdriver

# Rewritten only when the command or the file's contents change, whatever its date says.
$(SUBMISSION)/command: FORCE
	@mkdir -p $(@D)
	@{ printf '%s\n' $(call quote,$(BUILD_DRIVER)); cksum <$(call quote,$(MM)); } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# The old driver goes first, so that a failed build cannot be mistaken for a good one.
mdriver: $(SUBMISSION)/command $(MMBUILD) $(TARGET)/mdriver.hidden.o $(IGNORED_CALLS)
	$(call say,CC,$(MM))
	@rm -f $@
	$(Q)$(BUILD_DRIVER)

-include $(SUBMISSION)/headers.d
$(SUBMISSION)/source/%: ;

# A sanitizer would bring its own declarations of the names that the hooks define.
$(TARGET)/src/worker/hooks.o: EXTRA_FLAGS := -fno-sanitize=all
