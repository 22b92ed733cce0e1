# How any source of ours becomes an object: for this machine in $(HOST), and for the driver's
# configuration in $(TARGET).

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(ROOT)src -I$(ROOT)tools -I$(ROOT).
EDITION_FLAGS := -DMM_EDITION=$(EDITION) -DMM_ALIGNMENT=$(ALIGNMENT)
COMMON_FLAGS := $(LANGUAGE) $(WARNINGS) -O2 -g $(SANITIZERS) $(CFLAGS)

# The driver is not position-independent, so that a code address means the same to addr2line.
HOST_LINK = $(HOST_CC) $(SANITIZERS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) -lm
TARGET_LINK = $(TARGET_CC) -no-pie $(SANITIZERS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) -lm

# $(call objects,FOLDER,PATTERNS): the objects in FOLDER of the sources that match.
objects = $(patsubst $(ROOT)%.c,$1/%.o,$(sort $(wildcard $(addprefix $(ROOT),$2))))

# V=1 shows whole commands.
Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),@:,@printf '  %-8s %s\n' $1 $(call quote,$2))

# The dependency files name their own object through a variable, and its sources through $(ROOT),
# so that they hold from whichever folder make runs in.
define compile
	@mkdir -p $(@D)
	$(Q)$1 $(COMMON_FLAGS) $(EXTRA_FLAGS) -MMD -MP -MT '$$($2)/$*.o' -MF $@.deps -c -o $@ $<
	@sed -E 's,(^| )$(ROOT)([a-z.]),\1$$(ROOT)\2,g' $@.deps >$(@:.o=.d) && rm $@.deps
endef

$(HOST)/%.o: $(ROOT)%.c $(ROOT)mk/compile.mk
	$(call compile,$(HOST_CC),HOST)

$(TARGET)/%.o: $(ROOT)%.c $(ROOT)mk/compile.mk | $(TARGET)/toolchain-works
	$(call compile,$(TARGET_CC) -fno-pie $(EDITION_FLAGS),TARGET)

$(TARGET)/toolchain-works:
	@mkdir -p $(@D)
	@printf '#include <errno.h>\nint main(void) { return errno; }\n' | \
	    $(TARGET_CC) -x c -o $@ - 2>$@.log || { cat $@.log; \
	    echo $(call quote,$(strip $(TARGET_CC)) cannot build a $(BITS)-bit program.); \
	    [ $(BITS) = $(NATIVE_BITS) ] || echo 'Install gcc-multilib (Debian, Ubuntu) or' \
	        'glibc-devel.i686 (Fedora), or try: make BITS=$(NATIVE_BITS)'; exit 1; } >&2

# Every host program may use the base and the trace library.
HOST_LIBRARY := $(call objects,$(HOST),src/util/*.c src/trace/*.c)

-include $(shell find $(HOST) $(TARGET) -name '*.d' 2>/dev/null)
