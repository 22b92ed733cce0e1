# Turns config.h and the command line into one checked configuration.

ifneq ($(shell uname -s) $(firstword $(shell getconf GNU_LIBC_VERSION 2>/dev/null)),Linux glibc)
$(error The lab needs Linux with glibc. On Windows use WSL; elsewhere, a Debian or Ubuntu container)
endif

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:

# $(call require,VARIABLE,CHOICES)
require = $(if $(filter-out 1,$(words $($1)))$(filter-out $2,$($1)), \
               $(error $1=$($1) is not one of: $2))

# $(call quote,TEXT): one word for the shell.
quote = '$(subst ','\'',$1)'

NATIVE_BITS := $(shell getconf LONG_BIT)
OWN_BITS_2002 := 32
OWN_ALIGNMENT_2017 := 16

# Plain assignments: the command line overrides them, and a stray environment variable does not.
MM := mm.c
FIT :=
DEBUG :=
COURSE :=
FORMULA :=

# $(call has,PROGRAM). It takes a shell, and make before 4.3 starts none without the semicolon.
has = $(shell command -v $1;)

# HOST_CC compiles the tools that run during the build, and CC the driver and the allocator.
ifeq ($(origin HOST_CC),undefined)
HOST_CC := $(if $(call has,cc),cc,$(if $(filter default,$(origin CC)),clang,$(CC)))
endif

# A course is a folder, whose config.h stands in for the one in the lab's root.
COURSE_FOLDER := $(if $(COURSE),$(shell cd -- $(call quote,$(COURSE)) 2>/dev/null && pwd -P))
$(if $(COURSE),$(if $(COURSE_FOLDER),,$(error COURSE=$(COURSE) is not a folder)))
CONFIG_FILE := $(call quote,$(if $(COURSE),$(COURSE_FOLDER)/,$(ROOT))config.h)
print_config = [ ! -e $(CONFIG_FILE) ] || { cat $(CONFIG_FILE) && echo; }

# $(call policy,NAME): what the course's config.h gives LAB_NAME, unless that is 0.
POLICY := $(shell { $(print_config); } | $(HOST_CC) -E -dM -x c - 2>/dev/null | \
                  sed -n 's/^.define LAB_\([A-Z]*\) "*\([a-z0-9]*\)"* *$$/\1=\2/p')
policy = $(filter-out 0,$(patsubst $1=%,%,$(filter $1=%,$(POLICY))))

EDITION := $(or $(call policy,EDITION),2015)
ALIGNMENT := $(or $(call policy,ALIGNMENT),$(OWN_ALIGNMENT_$(EDITION)),8)
BITS := $(or $(call policy,BITS),$(OWN_BITS_$(EDITION)),$(NATIVE_BITS))
ifneq ($(call policy,CLANG),)
CC := clang
endif

$(call require,EDITION,2002 2015 2017)
$(call require,ALIGNMENT,8 16)
$(call require,BITS,32 64)
$(if $(FIT),$(call require,FIT,first next best address))
$(if $(FORMULA),$(call require,FORMULA,2002 2015 2017))

TARGET_CC := $(strip $(CC) $(if $(filter-out $(NATIVE_BITS),$(BITS)),-m$(BITS)))
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# SANITIZE=1 puts the harness, but never an allocator, under ASan and UBSan.
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

# Each configuration compiles into a folder of its own, so switching back and forth is quick.
CACHE := build
tag = $(firstword $(shell { printf %s $(call quote,$1 $(CFLAGS) $(LDFLAGS) $(SANITIZERS) \
    $(COURSE_FOLDER) $(FORMULA)); stat -Lc %s.%Y "$$(command -v $(firstword $1))"; } 2>&1 | cksum))
HOST := $(CACHE)/host-$(call tag,$(HOST_CC))
TARGET := $(CACHE)/$(EDITION)-align$(ALIGNMENT)-$(BITS)bit-$(call tag,$(CC))
