import re
import subprocess
import tempfile
from pathlib import Path

from .driver import CompileError

FLAGS = (
    "-std=c++17 -O1 -shared -fPIC -pthread -fwrapv -fno-strict-aliasing -fno-gnu-unique "
    "-fcf-protection=none -fsanitize=alignment,bounds -fno-sanitize-recover -w"
)


def compile(source, include_dirs, **_):
    command = ["g++", *FLAGS.split(), "-include", Path(__file__).parent.with_name("cuda.h")]
    command += ["-I", include_dirs[0], "-x", "c++", "-"]

    def run(text, *arguments):
        done = subprocess.run([*command, *arguments], input=text, text=True, capture_output=True)
        if done.returncode:
            raise CompileError(done.stderr)
        return done.stdout

    for threads, name in re.findall(
        r"emulated_threads\((.*?)\)\)\)\s*(\w+)", run(source, "-E", "-P")
    ):
        source += f"EXPORT_LAUNCHER({name}, {threads})\n"
    with tempfile.NamedTemporaryFile() as library:
        run(source, "-o", library.name)
        return Path(library.name).read_bytes()
