import hashlib
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.tasks import write_files
from tests.verifier.engine.judging import Judge
from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.home import home
from verifier.engine.result import Outcome
from verifier.engine.runtime import default_runtime, locate, resolve, wheels
from verifier.engine.runtime.download import source_archive
from verifier.engine.runtime.index import index_settings, python_indexes
from verifier.engine.runtime.interpreters import own_interpreter
from verifier.engine.tasks.spec import RuntimeSpec

USES_LEAF = "import leaf\n\ndef add(a, b):\n    assert leaf.VERSION == '1.0'\n    return a + b\n"


def test_another_worker_rebuilds_exactly_the_frozen_packages(index, tmp_path, monkeypatch):
    judge = Judge(
        tmp_path / "task", solution={"calc.py": USES_LEAF}, runtime={"requirements": ["Branch"]}
    )
    assert judge.frozen.runtime.packages == ("branch==1.0", "leaf==1.0")
    index.add_wheel("leaf", "2.0")
    assert resolve(judge.task).lock == judge.frozen.runtime

    monkeypatch.setenv("CACB_HOME", str(tmp_path / "another worker"))
    assert judge(USES_LEAF).outcome is Outcome.PASS
    assert resolve(judge.task).lock.packages == ("branch==1.0", "leaf==2.0")

    monkeypatch.setenv("CACB_HOME", str(tmp_path / "a worker without the index"))
    shutil.rmtree(index.folder / "leaf")
    result = judge(USES_LEAF)
    assert result.outcome is Outcome.PAUSED
    assert "package index" in result.reason


def test_a_packages_script_runs_in_the_sandbox_and_cannot_change_it(index, tmp_path):
    probe = 'leaf; touch "$(command -v leaf)" 2>/dev/null || echo read-only'
    judge = Judge(
        tmp_path / "task",
        solution={"probe.sh": probe},
        hidden={"cases.jsonl": r'{"id": "one", "stdout": "1.0\nread-only"}'},
        checks=[{"kind": "command", "path": "hidden/cases.jsonl", "run": ["sh", "probe.sh"]}],
        runtime={"requirements": ["leaf"]},
    )
    assert judge({"probe.sh": probe}).outcome is Outcome.PASS


def test_a_copy_of_a_packages_file_can_be_edited_even_from_a_read_only_cache(index, tmp_path):
    edits = "import leaf, shutil\n\nopen(shutil.copy(leaf.__file__, '/tmp'), 'a').close()\n"
    solution = {"calc.py": edits + USES_LEAF}
    judge = Judge(tmp_path / "task", solution=solution, runtime={"requirements": ["leaf"]})
    for path in filter(Path.is_file, resolve(judge.task).packages.rglob("*")):
        path.chmod(path.stat().st_mode & 0o555)

    assert judge(solution).outcome is Outcome.PASS


def test_a_packages_header_does_not_have_set_ups_output_built_again(index, tmp_path):
    index.add_wheel("headers", "1.0", files={"shared.h": ""})
    makefile = "built: /packages/shared.h\n\ttouch built\n"
    judge = Judge(
        tmp_path / "task",
        workspace={"Makefile": makefile},
        solution={"probe.sh": "make --question && echo current"},
        hidden={"cases.jsonl": '{"id": "one", "stdout": "current"}'},
        checks=[{"kind": "command", "path": "hidden/cases.jsonl", "run": ["sh", "probe.sh"]}],
        runtime={"requirements": ["headers"], "setup": ["make"]},
    )

    assert judge({"probe.sh": "make --question && echo current"}).outcome is Outcome.PASS


def test_many_at_once_build_one_runtime(index, task_with, monkeypatch):
    task, installs, run_uv = task_with(requirements=["branch"]), [], wheels.run_uv
    monkeypatch.setattr(wheels, "run_uv", lambda *given: installs.append(run_uv(*given)))
    with ThreadPoolExecutor(4) as pool:
        (runtime,) = set(pool.map(resolve, [task] * 4))
    assert len(installs) == 1
    assert list(runtime.packages.glob("__pycache__/leaf.*.pyc"))


def test_an_interrupted_build_leaves_no_runtime_and_the_next_one_clears_up(
    index, task_with, monkeypatch
):
    def interrupt(folder):
        # A killed process would leave its half-built folder behind.
        shutil.copytree(folder.parent, f"{folder.parent}-left")
        raise KeyboardInterrupt

    task = task_with(requirements=["branch"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(wheels, "_fit_for_sandbox", interrupt)
        resolve(task)
    assert not list(home().glob("runtimes/*.packages"))
    assert (resolve(task).packages / "leaf.py").exists()
    assert not list(home().glob("runtimes/*building*"))


@pytest.mark.parametrize(
    "requirement",
    [
        "leaf @ file:///tmp/leaf",
        "git+file:///tmp/leaf",
        "leaf --no-binary :all:",
        "--index-url=file:///tmp",
        "./leaf",
        "leaf.tar.gz",
        "leaf\n-e .",
        "leaf; os_name != '${HOME}'",
    ],
)
def test_a_requirement_cannot_name_a_url_a_path_or_an_option(requirement):
    with pytest.raises(UserError, match="not a package name"):
        wheels.checked_requirement(requirement)


def test_a_forged_lock_cannot_either(index, task_with):
    lock = replace(default_runtime().lock, packages=("leaf==1.0 --no-binary :all:",))
    with pytest.raises(VerifierFault, match="not a released package"):
        locate(task_with(), lock)


def test_no_code_of_a_package_runs_on_the_host(index, task_with, tmp_path):
    mark = f"import os; os.system('touch {tmp_path}/ran')\n"
    index.add_wheel("eager", "1.0", files={"eager.pth": mark, "sitecustomize.py": mark})
    index.add_source("unbuilt", "1.0", mark)
    runtime = resolve(task_with(requirements=["eager", "unbuilt==1.0"]))
    assert (runtime.packages / "unbuilt.py").exists()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("requirement", "source", "words"),
    [
        ("unbuilt", {"makes": "leaf"}, "unbuilt==1.0 has no wheel"),
        ("unbuilt==1.0", {"build_code": "raise SystemExit('no compiler')"}, "no compiler"),
        ("unbuilt==1.0", {"makes": "leaf"}, "It made leaf-1.0"),
        ("absent", {}, "absent"),
    ],
)
def test_a_package_that_cannot_be_had_is_named(index, task_with, requirement, source, words):
    index.add_source("unbuilt", "0.9")
    index.add_source("unbuilt", "1.0", **source)
    with pytest.raises(UserError, match=words):
        resolve(task_with(requirements=[requirement]))


def test_the_newest_fitting_release_is_built_of_a_dependency_that_has_no_wheel(index, task_with):
    for version in "0.9", "0.10", "1.0", "1.1":
        index.add_source("unbuilt", version)
    page = index.folder / "unbuilt/index.html"
    too_new = 'href="unbuilt-1.0.tar.gz" data-requires-python="&gt;=4"'
    page.write_text(page.read_text().replace('href="unbuilt-1.0.tar.gz"', too_new))
    index.add_wheel("user", "1.0", requires=["unbuilt<1.1; os_name == 'posix'"])

    assert resolve(task_with(requirements=["user"])).lock.packages == ("unbuilt==0.10", "user==1.0")


def test_an_override_in_the_users_settings_cannot_change_a_frozen_runtime(
    index, task_with, tmp_path, monkeypatch
):
    index.add_wheel("leaf", "2.0")
    (tmp_path / "overrides.txt").write_text("leaf==2.0\n")
    monkeypatch.setenv("UV_OVERRIDE", str(tmp_path / "overrides.txt"))
    with pytest.raises(VerifierFault, match="frozen version of leaf"):
        locate(task_with(), replace(default_runtime().lock, packages=("leaf==1.0",)))


def certificate(name, key, issuer, issuer_key, *extensions):
    def named(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(
        named(issuer), named(name), key.public_key(), 1, now - day, now + day
    )
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=True)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@contextmanager
def private_index(folder, keys):
    """Serves `folder` over TLS on loopback, to those who give the password."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    authority = certificate("ca", ca_key, "ca", ca_key, x509.BasicConstraints(True, None), signs)
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (keys / "ca.pem").write_bytes(authority)
    (keys / "server.pem").write_bytes(secret + certificate("index", key, "ca", ca_key, address))

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if self.headers["Authorization"] == "Basic dXNlcjpwYXNz":
                return super().send_head()
            return self.send_error(401)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "server.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"https://user:pass@127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_the_index_password_and_certificate_in_pips_settings_are_used(
    index, task_with, tmp_path, monkeypatch
):
    index.add_source("unbuilt", "1.0")
    with private_index(index.folder, tmp_path) as url:
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {url}\ncert = {tmp_path}/ca.pem")
        for name in "UV_DEFAULT_INDEX", "SSL_CERT_FILE":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (tmp_path / "no such folder").as_uri())
        # Checked first, so that a fault here cannot send these names to a public index.
        assert index_settings()[1]["UV_DEFAULT_INDEX"] == url
        lock = resolve(task_with(requirements=["leaf", "unbuilt==1.0"])).lock
    assert lock.packages == ("leaf==1.0", "unbuilt==1.0")


@pytest.mark.parametrize(
    ("variables", "toml", "expected"),
    [
        ({}, "", "pip"),
        ({"UV_FIND_LINKS": "."}, "", "pip"),
        ({"UV_DEFAULT_INDEX": ""}, "", "pip"),
        ({"UV_INDEX": "file:///more"}, "", "pip"),
        ({"UV_CONFIG_FILE": "config/uv/uv.toml"}, "compile-bytecode = true", "pip"),
        ({"UV_NO_CONFIG": "1"}, 'index-url = "file:///uv"', "pip"),
        ({}, 'index-strategy = "first-index"\nno-index = false\nfind-links = ["."]', "pip"),
        ({}, '[[index]]\nurl = "file:///more"', "pip"),
        ({}, '[[index]]\nurl = "file:///uv"\ndefault = true', "uv"),
        ({}, '[pip]\nindex-url = "file:///uv"', "uv"),
        ({"UV_INDEX_URL": "file:///uv"}, "", "uv"),
    ],
)
def test_pips_index_stays_unless_uv_has_a_default_of_its_own(
    index, monkeypatch, tmp_path, variables, toml, expected
):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    write_files(tmp_path, {"config/uv/uv.toml": toml})
    for name, value in {"PIP_INDEX_URL": "file:///pip", "UV_OFFLINE": "1", **variables}.items():
        is_path = name in ("UV_CONFIG_FILE", "UV_FIND_LINKS")
        monkeypatch.setenv(name, str(tmp_path / value) if is_path else value)

    assert python_indexes()["index-url"] == [f"file:///{expected}"]


def test_settings_that_uv_refuses_do_not_leave_set_up_with_the_public_index(index, tmp_path):
    write_files(tmp_path, {"config/uv/uv.toml": "index = 3"})

    with pytest.raises(UserError, match="uv cannot use your settings"):
        python_indexes()


@pytest.mark.parametrize("algorithm", ["md5", "sha256", "SHA512", "blake2b"])
def test_a_source_is_checked_by_whichever_hash_its_index_gives(index, tmp_path, algorithm):
    index.add_source("unbuilt", "1.0")
    source = index.folder / "unbuilt/unbuilt-1.0.tar.gz"
    digest = hashlib.new(algorithm.lower(), data := source.read_bytes()).hexdigest()
    link = f'<a href="{source.name}#egg=unbuilt&amp;{algorithm}={digest}">it</a>'
    source.with_name("index.html").write_text(link)
    fetch = partial(source_archive, own_interpreter(), "unbuilt==1.0", tmp_path)

    assert fetch() == data
    source.write_bytes(data + b"more")
    with pytest.raises(UserError, match="does not have the digest"):
        fetch()
    source.with_name("index.html").write_text(link.replace(algorithm, "rot13"))
    with pytest.raises(UserError, match=r"rot13 digest.*cannot be checked"):
        fetch()


def test_locked_requirements_are_installed_as_they_are_even_in_conflict(index, task_with):
    index.add_wheel("picky", "1.0", requires=["leaf>1", "absent"])
    task = task_with(requirements=["Picky==1.0", "leaf==1.0"], locked=True)

    assert resolve(task).lock.packages == ("leaf==1.0", "picky==1.0")
    with pytest.raises(ValueError, match="name==version"):
        RuntimeSpec(requirements=["leaf"], locked=True)


def test_a_preferred_version_is_kept_only_where_it_fits(index):
    index.add_wheel("leaf", "2.0")
    choose = partial(wheels.pin_wheels, own_interpreter(), prefer=["leaf==1.0", "unused==1"])

    assert choose(["branch"]) == ("branch==1.0", "leaf==1.0")
    assert choose(["leaf>1"]) == ("leaf==2.0",)
