AC_PREREQ([2.71])
AC_INIT([tracectl], [0.2.0])
AC_CONFIG_SRCDIR([daemon/service/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*|aarch64-*linux*], [],
	[AC_MSG_ERROR([tracectl runs on Linux, on x86-64 and arm64])])

AC_PROG_CC
AC_PROG_RANLIB
AM_PROG_AR

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing; ./bootstrap deps installs it])])
PKG_PROG_PKG_CONFIG

AC_DEFUN([NEED_PROGRAM], [
	AC_ARG_VAR([$1], [$3])
	AC_PATH_PROGS([$1], [$2], [], [$PATH:/usr/sbin:/sbin])
	AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing; ./bootstrap deps installs it])])])
NEED_PROGRAM([CLANG], [clang], [the compiler of the BPF programs])
NEED_PROGRAM([PROTOC_GEN_C], [protoc-gen-c], [the protobuf compiler's plugin for C])
dnl The second comes with that plugin, and newer releases warn against it.
NEED_PROGRAM([PROTOC_C], [protoc protoc-c], [the protobuf compiler])

AC_DEFUN([NEED_LIBRARY], [
	AC_CHECK_LIB([$1], [$2], [:], [AC_MSG_ERROR([lib$1 is missing; ./bootstrap deps installs it])])])
NEED_LIBRARY([unistring], [u8_width])
NEED_LIBRARY([iberty], [cplus_demangle])
NEED_LIBRARY([Zydis], [ZydisDecoderDecodeInstruction])
PKG_CHECK_MODULES([BASE], [inih jansson])
PKG_CHECK_MODULES([SPOOL], [libzstd libxxhash nettle])
PKG_CHECK_MODULES([DAEMON], [libbpf >= 1.1 libsystemd libuv])
PKG_CHECK_MODULES([CONVERTER], [libdw >= 0.188 libdeflate libelf liblzma libprotobuf-c libzip sqlite3 >= 3.31 zlib])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([without cmocka, the unit tests cannot be built])])

AC_ARG_WITH([debuginfod],
	[AS_HELP_STRING([--without-debuginfod], [leave out the download of debug files (default: in, if found)])],
	[], [with_debuginfod=check])
AS_IF([test "$with_debuginfod" != no], [
	AC_CHECK_HEADER([elfutils/debuginfod.h],
		[AC_DEFINE([HAVE_DEBUGINFOD], [1], [Debug files can be downloaded.])],
		[AS_IF([test "$with_debuginfod" = yes], [AC_MSG_ERROR([libdebuginfod is missing])])])])

AC_ARG_WITH([ctf],
	[AS_HELP_STRING([--without-ctf], [leave out the reading of CTF traces (default: in, if libbabeltrace2 is found)])],
	[], [with_ctf=check])
AS_IF([test "$with_ctf" != no], [
	PKG_CHECK_MODULES([CTF], [babeltrace2], [with_ctf=yes],
		[AS_IF([test "$with_ctf" = yes], [AC_MSG_ERROR([libbabeltrace2 is missing])])])])
AM_CONDITIONAL([WITH_CTF], [test "$with_ctf" = yes])

AC_ARG_WITH([agent],
	[AS_HELP_STRING([--without-agent], [leave out serve and push (default: in, if libmicrohttpd and libcurl are found)])],
	[], [with_agent=check])
AS_IF([test "$with_agent" != no], [
	PKG_CHECK_MODULES([AGENT], [libcurl >= 7.85 libdeflate libmicrohttpd libprotobuf-c libxxhash], [with_agent=yes],
		[AS_IF([test "$with_agent" = yes], [AC_MSG_ERROR([libmicrohttpd or libcurl is missing])])])])
AM_CONDITIONAL([WITH_AGENT], [test "$with_agent" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
	[SANITIZERS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZERS])

dnl On x86-64, GCC clears a structure with `rep stos`, whose start costs a tenth of the time of reading perf.data.
given_cflags=$CFLAGS
CFLAGS="$CFLAGS -Werror -mstringop-strategy=libcall"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_SUBST([TUNING], [-mstringop-strategy=libcall])])
CFLAGS=$given_cflags

dnl For the BPF target, clang does not look where a multiarch system keeps <asm/types.h>.
AC_SUBST([MULTIARCH], [$($CC -print-multiarch 2>/dev/null)])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
