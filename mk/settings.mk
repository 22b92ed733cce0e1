# Turns config.h and the command line into one checked configuration.

ifneq ($(shell uname -s) $(firstword $(shell getconf GNU_LIBC_VERSION 2>/dev/null)),Linux glibc)
$(error The lab needs Linux with glibc. On Windows use WSL; elsewhere, a Debian or Ubuntu container)
endif

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:

# $(call policy,NAME): the number that config.h gives LAB_NAME.
policy = $(shell sed -n 's/^.define[ \t]*LAB_$1[ \t]*\([0-9.]*\).*/\1/p' $(ROOT)config.h)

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
EDITION := $(call policy,EDITION)
ALIGNMENT := $(firstword $(filter-out 0,$(call policy,ALIGNMENT)) $(OWN_ALIGNMENT_$(EDITION)) 8)
BITS := $(firstword $(filter-out 0,$(call policy,BITS)) $(OWN_BITS_$(EDITION)) $(NATIVE_BITS))
ifeq ($(call policy,CLANG),1)
CC := clang
endif

$(call require,EDITION,2002 2015 2017)
$(call require,ALIGNMENT,8 16)
$(call require,BITS,32 64)
$(if $(FIT),$(call require,FIT,first next best address))

# CC compiles the driver and the allocator. HOST_CC compiles the tools that run during the build,
# and differs only when cross-compiling.
HOST_CC ?= $(if $(shell command -v cc),cc,$(CC))
TARGET_CC := $(CC) $(if $(filter-out $(NATIVE_BITS),$(BITS)),-m$(BITS))
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# SANITIZE=1 puts the harness, but never an allocator, under ASan and UBSan.
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

# Each configuration compiles into a folder of its own, so switching back and forth is quick.
CACHE := build
tag = $(shell printf %s $(call quote,$1 $(CFLAGS) $(LDFLAGS) $(SANITIZERS)) | cksum | cut -d' ' -f1)
HOST := $(CACHE)/host-$(call tag,$(HOST_CC))
TARGET := $(CACHE)/$(EDITION)-align$(ALIGNMENT)-$(BITS)bit-$(call tag,$(CC))
