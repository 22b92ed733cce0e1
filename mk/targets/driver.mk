# ./mdriver: the harness, compiled once for each configuration, and linked with $(MM).

##make debug          build ./mdriver for gdb, with -O0 -g3
##make settings       print the edition, word size, alignment and compiler for MM

.PHONY: debug settings
all: mdriver

OBJDUMP ?= $(shell $(CC) -print-prog-name=objdump)
HOME_FOLDER := $(shell cd $(ROOT). && pwd -P)

# The stages that judge an allocator. They hold none, so the grader is built from them too.
HARNESS_SOURCES := memlib.c editions/*.c src/util/*.c src/trace/*.c src/worker/*.c src/driver/*.c \
                   src/analysis/*.c src/analysis/*/*.c src/compile/inputs.c
# These two are linked on their own: each defines names that another object has too.
IGNORED_CALLS := $(TARGET)/src/worker/ignored_calls.o
HARNESS_OBJECTS := $(filter-out $(IGNORED_CALLS) %/worker/main.o, \
                                $(call objects,$(TARGET),$(HARNESS_SOURCES)))

$(TARGET)/harness.a: $(HARNESS_OBJECTS)
	$(Q)$(call atomically,$(AR) rcs $(DRAFT) $^)

# Joins a program's main object with what it needs of the harness, and hides every name that a
# submission has no business with. Only the submission calls the hooks, so they are asked for.
NO_BUILD_ID := -Wl,--build-id=none
define hide_symbols
	$(Q)$(call atomically,$(TARGET_CC) -r -nostdlib $(NO_BUILD_ID) -u __tsan_init -o $(DRAFT) \
	    $(filter %.o %.a,$^) && \
	    $(OBJCOPY) --wildcard --keep-global-symbols=$(ROOT)src/worker/exports.txt $(DRAFT))
endef

$(TARGET)/mdriver.hidden.o: $(TARGET)/mdriver.o $(TARGET)/harness.a $(call contents,src/worker/exports.txt)
	$(call say,CC,the driver)
	$(hide_symbols)

MMBUILD := $(HOST)/mmbuild
$(MMBUILD): $(call objects,$(HOST),src/compile/*.c src/util/*.c editions/edition.c)
	$(Q)$(HOST_LINK)

# mmbuild's options for this configuration, which are all that grading uses.
TOOL_OPTIONS = --home $(call quote,$(HOME_FOLDER)) --objcopy $(call quote,$(OBJCOPY)) \
    --objdump $(call quote,$(OBJDUMP))
MMBUILD_OPTIONS = $(TOOL_OPTIONS) --cc $(call quote,$(TARGET_CC)) --edition $(EDITION) \
    --alignment $(ALIGNMENT)

IS_DEBUG = $(filter-out 0,$(DEBUG))$(filter debug,$(GOALS))$(filter -fsanitize=%,$(CFLAGS))
USER_FLAGS = $(filter-out -m32 -m64,$(CFLAGS)) $(if $(filter-out 0,$(DEBUG)),-DDEBUG)

# $(call mmbuild,FOLDER), before more options. Only mmbuild knows which files $(MM) reads, so it
# decides whether there is work to do, and a rule that uses it depends on FORCE.
mmbuild = mkdir -p $1 && flock $1 $(MMBUILD) --source $(call quote,$(MM)) --folder $1 \
    $(if $(SUPPLIED),--supplied $(call quote,$(SUPPLIED))) $(if $(FIT),--fit $(FIT)) \
    $(if $(IS_DEBUG),--debug) $(if $(CHOICE),$(if $(filter --edition,$(CHOOSE_OPTIONS)),,--chosen))

# If this changes the file, make starts again with the new settings. It must also do so for
# `make clean all`, or it would think that mmbuild is still there.
ifeq ($(MAKE_RESTARTS),)
$(CHOICE): $(MMBUILD) FORCE
	$(Q)$(call mmbuild,$(@D)) $(TOOL_OPTIONS) --cc $(call quote,$(GIVEN_CC)) --choose \
	    $(CHOOSE_OPTIONS) --if-changed '' -- $(USER_FLAGS) -- -o $@
	$(if $(filter clean,$(GOALS)),@touch $@)
endif

settings:
	@printf '%s\n' $(SETTINGS_OF_MM)

SETTINGS_OF_MM = $(foreach name,EDITION BITS ALIGNMENT CC,$(call quote,$(name)=$($(name))))

# Even a silent make says what it chose, if that is not the usual.
IS_UNUSUAL = $(filter-out 2015 $(NATIVE_BITS) 8, \
    $(CHOSEN_EDITION) $(CHOSEN_BITS) $(CHOSEN_ALIGNMENT) $(CHOSEN_CC))
CHOICE_TEXT = : chose the $(EDITION) edition, $(BITS)-bit, $(ALIGNMENT)-byte alignment, $(CC)
ANNOUNCEMENT = $(if $(if $(TERSE),$(IS_UNUSUAL),1),  CC       $(MM)$(if $(IS_CHOSEN),$(CHOICE_TEXT)))
IS_CHOSEN = $(CHOSEN_EDITION)$(CHOSEN_BITS)$(CHOSEN_CC)
NOTE = $(CHOSEN_NOTE)$(if $(LACKS_32_BITS),This file seems to need 32 bits$(COMMA) which this \
    machine cannot build or run. $(NO_32_BITS))
COMMA := ,

# The words of a make that builds under these same settings, for ./mdriver --compare.
MAKE_WORDS = make -s -C $(call quote,$(CURDIR)) -f $(call quote,$(firstword $(MAKEFILE_LIST))) \
    PINNED=1 $(SETTINGS_OF_MM) $(foreach name,CACHE CFLAGS COURSE FORMULA HOST_CC LAB_CFLAGS \
    LDFLAGS SANITIZE,$(call quote,$(name)=$(subst $$,$$$$,$($(name)))))

# $(call build_driver,FOLDER), for a rule that has DRIVER_PARTS as prerequisites.
DRIVER_PARTS := $(MMBUILD) $(TARGET)/mdriver.hidden.o $(IGNORED_CALLS) FORCE
build_driver = $(call mmbuild,$1) $(MMBUILD_OPTIONS) --course $(call quote,$(COURSE_FOLDER)) \
    --make "$$(printf '%s\n' $(MAKE_WORDS))" --note $(call quote,$(NOTE)) \
    --if-changed $(call quote,$(ANNOUNCEMENT)) -- $(USER_FLAGS) -- $(DRIVER_EXTRAS) \
    $(filter %.o,$^) -no-pie $(SANITIZERS) $(filter -fsanitize=%,$(CFLAGS)) $(LDFLAGS) -lm -o $@

mdriver: $(DRIVER_PARTS)
	$(Q)$(call build_driver,build/submission)

build/other/mdriver: $(DRIVER_PARTS)
	$(Q)$(call build_driver,build/other)

debug: all

# gdb needs to know the types of what students use there.
$(TARGET)/src/driver/debugger.o: EXTRA_FLAGS := -g

# A sanitizer would bring its own declarations of the names that the hooks define.
$(TARGET)/src/worker/hooks.o: EXTRA_FLAGS := -fno-sanitize=all
# The watcher reads whole stack frames, and follows any address that mm.c is about to.
$(TARGET)/src/worker/watch.o: EXTRA_FLAGS := -fno-sanitize=all $(if $(SANITIZE),-DSUPERVISOR_HAS_ASAN)
