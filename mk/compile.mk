# How any source of ours becomes an object: for this machine in $(HOST), and for the driver's
# configuration in $(TARGET).

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(ROOT)src -I$(ROOT)tools -I$(ROOT). \
            -I$(HOST)/include
EDITION_FLAGS := -DMM_EDITION_NAME=$(EDITION) -DMM_ALIGNMENT=$(ALIGNMENT)

# Only the code that goes through every request of a trace, or every byte of a file, repays the time
# that optimizing takes.
HOT_SOURCES := memlib src/worker/% src/trace/% src/driver/verify src/driver/sample \
               src/analysis/layout/% src/grader/digest src/grader/similarity/% bench/%
WARM_SOURCES := src/util/% src/analysis/views/% src/analysis/advice/% src/grader/submissions/% \
                tools/mmtrace/%
OPTIMIZATION = $(if $(filter $(HOT_SOURCES),$* $*/),-O2,$(if $(filter $(WARM_SOURCES),$* $*/),-Og,-O0))
COMMON_FLAGS = $(LANGUAGE) $(WARNINGS) $(OPTIMIZATION) $(if $(SANITIZE),-g) $(SANITIZERS) $(LAB_CFLAGS)

# $(call atomically,COMMAND): COMMAND writes $(DRAFT), which becomes the target only once it is
# whole. So a make that is killed, or that runs beside another, leaves nothing broken.
DRAFT = $@.$$$$
atomically = mkdir -p $(@D) && { { $1; } && mv -f $(DRAFT) $@ || { rm -f $(DRAFT); false; }; }

# $(call update,COMMAND): what it prints becomes the target, whose date moves only if that differs.
update = mkdir -p $(@D) && { $1; } >$(DRAFT) && \
    if cmp -s $(DRAFT) $@; then rm $(DRAFT); else mv -f $(DRAFT) $@; fi

# The driver is not position-independent, so that a code address means the same to addr2line.
# Flags may follow either, so the rename is left to a trap.
link = mkdir -p $(@D) && trap '[ $$? = 0 ] && mv -f $(DRAFT) $@ || exit 1' EXIT && \
    $1 $(SANITIZERS) $(LDFLAGS) -o $(DRAFT) $(filter %.o %.a,$^) -lm
HOST_LINK = $(call link,$(HOST_CC))
TARGET_LINK = $(call link,$(TARGET_CC) -no-pie)

# $(call contents,PATHS): prerequisites that change when those files of the lab do. Dates would
# miss an older file that was put back. So each file has a stamp, which holds its checksum.
STAMPS := $(CACHE)/stamps
contents = $(addprefix $(STAMPS)/,$(subst /,@,$1))
ifneq ($(filter-out clean help,$(GOALS)),)
$(shell mkdir -p $(STAMPS) && (cd $(ROOT). && find *.[ch] editions mk src tools tests/programs \
    bench -type f ! -name '.*' ! -name '* *' -exec cksum {} + 2>/dev/null) | \
    awk -v folder=$(STAMPS) -f $(ROOT)mk/stamps.awk | xargs -r rm -f)
endif
$(STAMPS)/%: ;

# $(call define_setting,NAME,VALUE): prints the lines that set LAB_NAME, whatever it was.
define_setting = printf '\043undef LAB_%s\n\043define LAB_%s %s\n' $1 $1 $2

# The course's config.h as src/config.h includes it, and as a handout or a bundle needs it.
COURSE_CONFIG := $(HOST)/include/course_config.h
PINNED_CONFIG := $(TARGET)/pinned_config.h

$(COURSE_CONFIG): FORCE
	@$(call update,$(print_config) $(if $(FORMULA),&& $(call define_setting,FORMULA,$(FORMULA))))

$(PINNED_CONFIG): $(COURSE_CONFIG) FORCE
	@$(call update,cat $< $(foreach name,EDITION ALIGNMENT BITS, \
	    && $(call define_setting,$(name),$($(name)))) \
	    && $(call define_setting,CLANG,$(if $(findstring clang,$(CC)),1,0)))

# Starting the compiler and reading the system's headers takes longer than most of our files do. So
# a folder's files are compiled as one, into all.o, and no two of them may use the same static name.
# These are compiled apart: each has flags of its own, or must be linked only where it is needed.
APART := src/worker/% src/driver/verify src/driver/sample src/driver/debugger \
         src/analysis/views/page src/grader/digest tests/% bench/%
stems = $(patsubst $(ROOT)%.c,%,$(wildcard $(ROOT)$1))
joined = $(filter-out $(APART),$(call stems,$1))
units = $(if $(findstring *,$1),$(filter $(APART),$(call stems,$1)) \
            $(addsuffix all,$(dir $(call joined,$1))),$(call stems,$1))

# $(call objects,FOLDER,PATTERNS): the objects in FOLDER of the sources that match.
# Those that no edition affects are compiled once, if one compiler serves both folders.
objects = $(call share,$(patsubst %,$1/%.o,$(sort $(foreach pattern,$2,$(call units,$(pattern))))))
share = $(patsubst $(TARGET)/src/util/%,$(SHARED)/src/util/%, \
            $(patsubst $(TARGET)/src/trace/%,$(SHARED)/src/trace/%,$1))
SHARED := $(if $(subst $(HOST_CC),,$(TARGET_CC)),$(TARGET),$(HOST))

# V=1 shows whole commands.
Q := $(if $(V),,@)
TERSE = $(V)$(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(if $(TERSE),@:,@printf '  %-8s %s\n' $1 $(call quote,$2))

# $(call compile,COMPILER,FOLDER'S VARIABLE,SOURCES). The dependency files name their object and its
# sources through variables, so that they hold from whichever folder make runs in. Each is in place
# before its object is.
define compile
	$(Q)$(call atomically,$1 $(COMMON_FLAGS) $(EXTRA_FLAGS) -pipe -MMD -MT '' -MF $(DRAFT).in -c \
	    -o $(DRAFT) $3 && awk -v root='$(ROOT)' -v object='$(@:$($2)/%=$$($2)/%)' \
	    -f $(ROOT)mk/dependencies.awk $(DRAFT).in >$(DRAFT).out && rm $(DRAFT).in && \
	    mv -f $(DRAFT).out $(@:.o=.d))
endef

TARGET_COMPILER = $(TARGET_CC) -fno-pie $(EDITION_FLAGS)
folder_sources = $(addsuffix .c,$(sort $(call joined,$1/*.c)))

# The warning catches two static variables of one name, which C would take for the same one.
WHOLE_FOLDER = -Wredundant-decls $(addprefix -include $(ROOT),$(call folder_sources,$*)) -x c /dev/null

.SECONDEXPANSION:
$(HOST)/%/all.o: $$(call contents,mk/compile.mk $$(call folder_sources,$$*)) | $(COURSE_CONFIG)
	$(call compile,$(HOST_CC),HOST,$(WHOLE_FOLDER))

$(TARGET)/%/all.o: $$(call contents,mk/compile.mk $$(call folder_sources,$$*)) | $(COURSE_CONFIG) \
                   $(TARGET)/toolchain-works
	$(call compile,$(TARGET_COMPILER),TARGET,$(WHOLE_FOLDER))

$(HOST)/%.o: $(call contents,mk/compile.mk) | $(ROOT)%.c $(COURSE_CONFIG)
	$(call compile,$(HOST_CC),HOST,$(ROOT)$*.c)

$(TARGET)/%.o: $(call contents,mk/compile.mk) | $(ROOT)%.c $(COURSE_CONFIG) $(TARGET)/toolchain-works
	$(call compile,$(TARGET_COMPILER),TARGET,$(ROOT)$*.c)

NO_32_BITS := On x86, install gcc-multilib (Debian, Ubuntu) or glibc-devel.i686 (Fedora). On ARM, \
    use a container with --platform linux/amd64. Or make the file work with 8-byte pointers.

$(TARGET)/toolchain-works:
	@mkdir -p $(@D)
	@printf '#include <errno.h>\nint main(void) { return errno; }\n' | \
	    $(TARGET_CC) -x c -o $@ - 2>$@.log || { cat $@.log; \
	    echo $(call quote,$(strip $(TARGET_CC)) cannot build a $(BITS)-bit program.); \
	    [ $(BITS) = $(NATIVE_BITS) ] || echo '$(NO_32_BITS)'; exit 1; } >&2

# Every host program may use the base and the trace library.
HOST_LIBRARY := $(call objects,$(HOST),src/util/*.c src/trace/*.c)

-include $(shell find $(HOST) $(TARGET) -name '*.d' 2>/dev/null)
