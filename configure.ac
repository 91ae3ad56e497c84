AC_PREREQ([2.71])
AC_INIT([mxref], [1.0.0])
AC_CONFIG_SRCDIR([src/include/mxref.h])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIR([.build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS

AC_MSG_CHECKING([whether $CC is GCC 16 or Clang 22, or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if defined __clang__ ? __clang_major__ < 22 : __GNUC__ < 16
#error too old
#endif
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
    AC_MSG_ERROR([mxref is C23, and needs GCC 16 or Clang 22; name one with CC=gcc-16 or CC=clang-22])])

AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])

# The emulator's kernels are built for each instruction set of the host, and chosen at run time.
AC_CHECK_DECL([__x86_64__], [kernels=x86])
AC_CHECK_DECL([__aarch64__], [kernels=arm])
AM_CONDITIONAL([X86_KERNELS], [test "$kernels" = x86])
AM_CONDITIONAL([ARM_KERNELS], [test "$kernels" = arm])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

PKG_CHECK_MODULES([MPFR], [mpfr >= 4.0 gmp])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.12])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [],
    [AC_MSG_WARN([Check 0.15 was not found: mxref will build, but its unit tests will not])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([fesetenv], [m])

# An nvcc that cannot build the plug-ins only leaves them out, unless they were asked for.
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [leave out the CUDA plug-ins])],
    [], [with_cuda=check])
AC_ARG_VAR([NVCC], [the CUDA compiler, 12.8 or later])
AC_ARG_VAR([NVCCFLAGS], [its flags, such as -ccbin g++-13])
AC_ARG_VAR([CUDA_ARCHITECTURES], [the GPUs to build for (89 90a 100a 120a)])
CUDA_TARGETS=
for architecture in ${CUDA_ARCHITECTURES:-89 90a 100a 120a}; do
    cuda_target="-gencode arch=compute_$architecture,code=sm_$architecture"
    CUDA_TARGETS="$CUDA_TARGETS $cuda_target"
done
AC_SUBST([CUDA_TARGETS])
have_cuda=no
AS_IF([test "$with_cuda" != no && test "$cross_compiling" != yes],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])
     AC_MSG_CHECKING([whether nvcc can build the CUDA plug-ins])
     printf '%s\n' '#include <vector>' '#include <cuda_fp4.h>' '__global__ void f() {}' >conftest.cu
     AS_IF([test -n "$NVCC" &&
            $NVCC $NVCCFLAGS $CUDA_TARGETS --dryrun -c conftest.cu >/dev/null 2>&AS_MESSAGE_LOG_FD &&
            $NVCC $NVCCFLAGS $cuda_target -Xcompiler -fPIC -shared --no-device-link \
                -o conftest.so conftest.cu >&AS_MESSAGE_LOG_FD 2>&1 && test -s conftest.so],
         [have_cuda=yes])
     rm -f conftest.cu conftest.so
     AC_MSG_RESULT([$have_cuda])])
AS_IF([test "$have_cuda" = no && test "$with_cuda" != no && test "$with_cuda" != check],
    [AC_MSG_FAILURE([--with-cuda needs a working nvcc, 12.8 or later; NVCC names it])])
AM_CONDITIONAL([CUDA], [test "$have_cuda" = yes])

AC_CONFIG_HEADERS([src/config.h:.build-aux/config.h.in])
AC_CONFIG_FILES([Makefile src/mxref.pc])
AC_OUTPUT
