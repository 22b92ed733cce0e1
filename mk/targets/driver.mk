# ./mdriver: the harness, compiled once for each configuration, and linked with $(MM).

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

# mmbuild's options for this configuration, and what it links beside an object whose symbols are hidden.
MMBUILD_OPTIONS = --home $(call quote,$(HOME_FOLDER)) --cc $(call quote,$(strip $(TARGET_CC))) \
    --objcopy $(call quote,$(OBJCOPY)) --objdump $(call quote,$(OBJDUMP)) \
    --edition $(EDITION) --alignment $(ALIGNMENT)

# $(call build_driver,SOURCE,FOLDER,PROGRAM), for a rule that has DRIVER_PARTS as prerequisites.
# Only mmbuild knows which files a submission reads, so it decides whether there is work to do.
DRIVER_PARTS := $(MMBUILD) $(TARGET)/mdriver.hidden.o $(IGNORED_CALLS) FORCE
build_driver = mkdir -p $2 && flock $2 $(MMBUILD) --source $(call quote,$1) --folder $2 \
    $(MMBUILD_OPTIONS) --course $(call quote,$(COURSE_FOLDER)) $(if $(FIT),--fit $(FIT)) \
    $(if $(filter-out 0,$(DEBUG)),--debug) --if-changed $(call quote,$(if $(TERSE),,  CC       $1)) \
    -- $(DRIVER_EXTRAS) $(filter %.o,$(DRIVER_PARTS)) -no-pie $(SANITIZERS) $(LDFLAGS) -lm -o $3

mdriver: $(DRIVER_PARTS)
	$(Q)$(call build_driver,$(MM),build/submission,$@)

# A sanitizer would bring its own declarations of the names that the hooks define.
$(TARGET)/src/worker/hooks.o: EXTRA_FLAGS := -fno-sanitize=all
