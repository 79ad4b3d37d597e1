"""PostgreSQL, Redis, nginx, a JVM and x264, from Debian's packages, in the parts of a scene."""

import socket
from glob import glob

from support.scenes import Scene

THREADS = """
public class Threads {
    static volatile long sum;

    public static void main(String[] words) {
        for (int i = 0; i < 16; i++)
            new Thread(() -> { for (;;) sum += new long[64].length; }).start();
        System.out.println("spinning");
    }
}
"""

NGINX = """
daemon off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{ access_log off; server {{ listen 127.0.0.1:{port}; return 200 "hello"; }} }}
"""

AS_POSTGRES = "setpriv --reuid postgres --regid postgres --clear-groups"


class RealScene(Scene):
    seconds = 5
    encoder = "x264"
    clients = 0

    def client(self, command):
        self.clients += 1
        cgroup = self.make(f"client{self.clients}")
        return self.start(cgroup, command, cpu=self.stage.other_cpu)

    def wait_until(self, condition):
        self.shell.run(f"until {{ {condition}; }} >/dev/null 2>&1; do sleep 0.1; done")

    def idle(self, cgroup):
        """Gives Redis's socket."""
        path = f"{self.folder}/{cgroup.series}.socket"
        self.start(cgroup, f"redis-server --port 0 --unixsocket {path} --save ''")
        self.wait_until(f"redis-cli -s {path} ping")
        return path

    def serve(self, cgroup):
        self.client(f"redis-benchmark -s {self.idle(cgroup)} -q -l -t set,get -P 16")

    def call(self, cgroup, callee):
        command = f"redis-benchmark -s {self.idle(callee)} -q -l -t set,get -P 16"
        self.start(cgroup, command, cpu=self.stage.other_cpu)

    def start_nginx(self, cgroup):
        """Gives its address."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (self.folder / "nginx.conf").write_text(NGINX.format(folder=self.folder, port=port))
        self.start(cgroup, f"/usr/sbin/nginx -e stderr -c {self.folder}/nginx.conf")
        self.wait_until(f"[ -s {self.folder}/nginx.pid ]")
        return f"http://127.0.0.1:{port}/"

    def serve_pages(self, cgroup):
        self.client(f"wrk -t 1 -c 32 -d 1h {self.start_nginx(cgroup)}")

    def encode(self, cgroup):
        raw = "--demuxer raw --input-res 640x360 /dev/zero"
        return self.start(cgroup, f"x264 --quiet --no-progress --threads 1 -o /dev/null {raw}")

    def compute_in_threads(self, cgroup):
        (self.folder / "Threads.java").write_text(THREADS)
        self.shell.run(f"javac {self.folder}/Threads.java")
        self.start(cgroup, f"java -cp {self.folder} Threads", cpu="any")
        self.wait_until(f"grep spinning {self.folder}/log")

    def start_postgres(self, cgroup, folder):
        """It has pgbench's tables. Gives what to put before the name of a client."""
        programs = max(glob("/usr/lib/postgresql/*/bin"))
        data = f"{folder}/data"
        server = f"{AS_POSTGRES} {programs}/postgres -D {data} -k {data} -h ''"
        client = f"env PGHOST={data} {AS_POSTGRES} {programs}/"
        self.shell.run(
            f"""cd /; install -d -o postgres {data}
            {AS_POSTGRES} {programs}/initdb --no-sync -D {data}"""
        )
        pid = self.start(self.make("loader"), server)
        self.wait_until(f"{client}pg_isready")
        self.shell.run(f"cd /; {client}pgbench -i -q -s 4; kill -INT {pid}")
        self.wait_until(f"[ ! -e {data}/postmaster.pid ]")
        self.shell.run(f"sync -f {data}")
        self.start(cgroup, server)
        self.wait_until(f"{client}pg_isready")
        return client

    def commit(self, cgroup, disk):
        self.client(f"{self.start_postgres(cgroup, disk.mounted)}pgbench -n -N -c 4 -T 3600")
        self.shell.run("sleep 1")

    def wait_for_lock(self, cgroup):
        client = self.start_postgres(cgroup, self.disk().mounted)
        self.client(f"{client}psql -c 'begin; lock pgbench_accounts; select pg_sleep(600)'")
        self.client(f"{client}pgbench -n -c 4 -T 600")
        self.wait_until(
            f"{client}psql -c 'select 1 from pg_locks where not granted' | grep '4 rows'"
        )
