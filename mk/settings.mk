# Turns config.h, the command line and what $(MM) needs into one checked configuration.

SYSTEM := $(shell uname -sr; getconf GNU_LIBC_VERSION 2>/dev/null)
ifneq ($(filter Linux glibc,$(SYSTEM)),Linux glibc)
$(error The lab needs Linux with glibc: use a Debian or Ubuntu container, or WSL 2 on Windows)
else ifneq ($(filter %-Microsoft,$(SYSTEM)),)
$(error The lab needs WSL 2, and this is WSL 1. In PowerShell, run: wsl --set-version NAME 2)
endif

GOALS := $(or $(MAKECMDGOALS),all)
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(GOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:

# $(call require,VARIABLE,CHOICES)
require = $(if $(filter-out 1,$(words $($1)))$(filter-out $2,$($1)), \
               $(error $1=$($1) is not one of: $2))

# $(call quote,TEXT): one word for the shell.
quote = '$(subst ','\'',$1)'

NATIVE_BITS := $(shell getconf LONG_BIT)

# Plain assignments: the command line overrides them, and a stray environment variable does not.
MM := mm.c
FIT :=
DEBUG :=
COURSE :=
FORMULA :=
LAB_CFLAGS :=
override MM := $(value MM)

# CFLAGS is for $(MM) alone, and LAB_CFLAGS for the lab's own code.
ifneq ($(findstring address,$(filter -fsanitize=%,$(CFLAGS))),)
$(error AddressSanitizer cannot see blocks in the lab's heap. Use ./mdriver -D, which checks them)
endif

# $(call has,PROGRAM). It takes a shell, and make before 4.3 starts none without the semicolon.
has = $(shell command -v $1;)

# HOST_CC compiles the tools that run during the build, and CC the driver and the allocator.
ifeq ($(origin HOST_CC),undefined)
HOST_CC := $(if $(call has,cc),cc,$(if $(filter default,$(origin CC)),clang,$(CC)))
endif

# A course is a folder, whose config.h stands in for the one in the lab's root.
COURSE_FOLDER := $(if $(COURSE),$(shell cd -- $(call quote,$(COURSE)) 2>/dev/null && pwd -P))
$(if $(COURSE),$(if $(COURSE_FOLDER)$(filter course,$(GOALS)),,$(error COURSE=$(COURSE) is not a folder)))
CONFIG_FILE := $(call quote,$(if $(COURSE_FOLDER),$(COURSE_FOLDER)/,$(ROOT))config.h)
print_config = [ ! -e $(CONFIG_FILE) ] || { cat $(CONFIG_FILE) && echo; }

# $(call policy,NAME): what the course's config.h gives LAB_NAME, unless that is 0.
POLICY := $(shell { $(print_config); } | $(HOST_CC) -E -dM -x c - 2>/dev/null | \
                  sed -n 's/^.define LAB_\([A-Z]*\) "*\([a-z0-9]*\)"* *$$/\1=\2/p')
policy = $(filter-out 0,$(patsubst $1=%,%,$(filter $1=%,$(POLICY))))

# The headers and sources that the course gives every submission.
SUPPLIED := $(shell cd -- $(call quote,$(or $(COURSE_FOLDER),$(ROOT).)/supplied) 2>/dev/null && pwd -P)

# SANITIZE=1 puts the harness, but never an allocator, under ASan and UBSan.
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

# Each configuration compiles into a folder of its own, so switching back and forth is quick.
CACHE := build
tag = $(firstword $(shell { printf %s $(call quote,$1 $2 $(LAB_CFLAGS) $(LDFLAGS) $(SANITIZERS) \
    $(COURSE_FOLDER) $(FORMULA)); stat -Lc %s.%Y "$$(command -v $(firstword $1))"; } 2>&1 | cksum))
HOST := $(CACHE)/host-$(call tag,$(HOST_CC))

EDITION := $(call policy,EDITION)
BITS := $(or $(patsubst -m%,%,$(lastword $(filter -m32 -m64,$(CFLAGS)))),$(call policy,BITS))
ALIGNMENT := $(call policy,ALIGNMENT)
ifneq ($(call policy,CLANG),)
CC := clang
endif
GIVEN_CC := $(CC)
EDITIONS := $(filter-out edition,$(basename $(notdir $(sort $(wildcard $(ROOT)editions/*.h)))))
$(if $(EDITION),$(call require,EDITION,$(EDITIONS)))
$(if $(BITS),$(call require,BITS,32 64))

# Unless the course names its edition, mmbuild fills in what is left for $(MM), by a rule in
# targets/driver.mk. It never does so for a grader, a handout or a bundle.
PINNED := $(call policy,EDITION)
FILE_GOALS := all clean mdriver mmtrace debug profile libmm.so settings
ifeq ($(PINNED)$(filter-out $(FILE_GOALS),$(GOALS))$(filter clean,$(lastword $(GOALS))),)
CHOOSE_OPTIONS := $(if $(EDITION),--edition $(EDITION)) $(if $(BITS),--bits $(BITS)) \
    $(if $(ALIGNMENT),--alignment $(ALIGNMENT)) $(if $(filter default,$(origin CC)),--any-cc)
CHOICE := build/choice/$(call tag,$(CC),$(MM) $(CHOOSE_OPTIONS))/choice.mk
-include $(CHOICE)
endif

# $(call own,NAME): what the edition's header gives MM_OWN_NAME.
own = $(shell sed -n 's/^.define MM_OWN_$1 //p' $(ROOT)editions/$(EDITION).h)
override EDITION := $(or $(EDITION),$(CHOSEN_EDITION),2015)
ALIGNMENT := $(or $(ALIGNMENT),$(CHOSEN_ALIGNMENT),$(call own,ALIGNMENT),8)
BITS := $(or $(BITS),$(CHOSEN_BITS),$(call own,BITS),$(NATIVE_BITS))
CC := $(or $(CHOSEN_CC),$(CC))

$(call require,ALIGNMENT,8 16)
$(call require,BITS,32 64)
$(if $(FIT),$(call require,FIT,first next best address))
$(if $(FORMULA),$(call require,FORMULA,2002 2015 2017))

TARGET_CC := $(strip $(CC) $(if $(filter-out $(NATIVE_BITS),$(BITS)),-m$(BITS)))
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
TARGET := $(CACHE)/$(EDITION)-align$(ALIGNMENT)-$(BITS)bit-$(call tag,$(CC))
