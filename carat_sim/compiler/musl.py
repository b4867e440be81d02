"""The parts of the C library that are musl's, from the sources that the `ziglang` package ships.

Each is compiled unmodified, and only when a program needs it. `programs/library/port/` has the few
headers that take the place of musl's internal ones.
"""

from __future__ import annotations

from carat_sim import programs
from carat_sim.compiler import clang
from carat_sim.compiler.archive import Member

_MUSL = clang.ZIG_FOLDER / "lib" / "libc" / "musl"
_PORT = programs.LIBRARY / "port"
# Each line is a folder and some of its files. A file defines the function that it is named after,
# unless others follow a colon.
_FILES = """
conf     confstr fpathconf pathconf legacy:get_nprocs,get_nprocs_conf,get_phys_pages,get_avphys_pages
ctype    iswctype:iswctype,wctype wctrans:wctrans,towctrans wcswidth wcwidth
dirent   versionsort
linux    utimes
legacy   euidaccess:euidaccess,eaccess futimes getloadavg
legacy   daemon err:err,errx,verr,verrx,warn,warnx,vwarn,vwarnx ftw getdtablesize
locale   iconv:iconv,iconv_open iconv_close langinfo:nl_langinfo
misc     a64l:a64l,l64a basename dirname get_current_dir_name getsubopt lockf nftw
misc     getopt:__getopt_in_order,__getopt_msg,__optpos,__optreset,optarg,optind,opterr,optopt
misc     getopt_long:getopt_long,getopt_long_only
process  posix_spawn posix_spawnp posix_spawn_file_actions_addclose posix_spawn_file_actions_adddup2
process  posix_spawn_file_actions_addopen posix_spawn_file_actions_destroy
process  posix_spawn_file_actions_addchdir:posix_spawn_file_actions_addchdir_np
process  posix_spawn_file_actions_init posix_spawnattr_destroy posix_spawnattr_getflags
process  posix_spawnattr_getpgroup posix_spawnattr_getsigdefault posix_spawnattr_getsigmask
process  posix_spawnattr_init posix_spawnattr_setflags posix_spawnattr_setpgroup
process  posix_spawnattr_setsigdefault posix_spawnattr_setsigmask
regex    fnmatch glob:glob,globfree regcomp:regcomp,regfree regerror regexec
regex    tre-mem:__tre_mem_new_impl,__tre_mem_alloc_impl,__tre_mem_destroy
sched    sched_cpucount:__sched_cpucount
search   hsearch:hcreate,hdestroy,hsearch,hcreate_r,hdestroy_r,hsearch_r lsearch:lsearch,lfind
search   tdelete tdestroy tfind tsearch:tsearch,__tsearch_balance twalk
signal   psiginfo sigandset sighold sigignore sigorset sigpause sigrelse sigset
stat     futimesat:futimesat,__futimesat futimens mkfifoat
stdlib   ecvt fcvt gcvt
string   strverscmp
stdio    getw putw
temp     __randname mkdtemp mkostemp mkostemps:mkostemps,__mkostemps mkstemps mktemp
time     ftime strptime:__posix_strptime utime
unistd   getlogin_r gethostname
"""  # noqa: E501
_COMPLEX = """cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow
cproj creal csin csinh csqrt ctan ctanh"""
_FLAGS = (
    *clang.HIDE_PATHS, "-std=c99", "-w", "-fno-builtin", "-fno-strict-aliasing",
    "-D_XOPEN_SOURCE=700", "-Dgetopt=__getopt_in_order", "-Dstrptime=__posix_strptime",
    f"-include{_PORT / 'port.h'}",
    *(f"-I{each}" for each in (_PORT, _MUSL / "src" / "internal", _MUSL / "arch" / "generic")),
)  # fmt: skip


def _member(folder: str, file: str) -> Member:
    """Its names are made weak, since a program may define any of them for itself."""
    stem, _, listed = file.partition(":")
    names = (listed or stem).split(",")
    weak = " ".join(f'_Pragma("weak {name}")' for name in names)
    flags = *_FLAGS, f"-DWEAK_NAMES={weak}"
    return Member(_MUSL / "src" / folder / f"{stem}.c", flags, f"^({'|'.join(names)})$")


def members(is_foreign: bool = False) -> list[Member]:
    lines = [line.split() for line in _FILES.strip().splitlines()]
    lines.append(["complex", "__cexp:__ldexp_cexp", "__cexpf:__ldexp_cexpf"])
    lines.append(["complex", *(name + end for name in _COMPLEX.split() for end in ("", "f"))])
    found = [_member(folder, file) for folder, *files in lines for file in files]
    # IR from elsewhere may have been compiled for another library's `regmatch_t`.
    return [each for each in found if not (is_foreign and each.source.stem == "regexec")]
