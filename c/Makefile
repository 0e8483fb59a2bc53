# make && make install PREFIX=...
PREFIX ?= /usr/local
BUILT ?= $(or $(CARGO_TARGET_DIR),../target)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)

ifeq ($(shell uname),Darwin)
SHARED := libvindex.dylib
PRIVATE := -framework Security -framework CoreFoundation -liconv -lm
NAME_ITSELF = install_name_tool -id "$(PREFIX)/lib/$(SHARED)" "$(DESTDIR)$(PREFIX)/lib/$(SHARED)"
else
SHARED := libvindex.so
PRIVATE := -lpthread -ldl -lm
endif

.PHONY: all install
all:
	cargo build --release --locked

install:
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	install -m 644 vindex.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(BUILT)/libvindex.a" "$(BUILT)/$(SHARED)" "$(DESTDIR)$(PREFIX)/lib"
	$(NAME_ITSELF)
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' -e 's|@PRIVATE@|$(PRIVATE)|' vindex.pc.in \
		> "$(DESTDIR)$(PREFIX)/lib/pkgconfig/vindex.pc"
