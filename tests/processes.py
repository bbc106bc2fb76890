"""Starting real processes from a test."""

import os
import socket
import subprocess
import sys


def launch_two(*arguments):
    """Run `accelerate launch ARGUMENTS` on two CPU processes, and return the finished process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # `--cpu` would start only one process, whatever `--num_processes` says.
    options = "--multi_gpu --num_processes 2 --num_machines 1 --dynamo_backend no --mixed_precision no"
    address = f"--main_process_ip 127.0.0.1 --main_process_port {port}"
    command = [sys.executable, "-m", "accelerate.commands.launch", *options.split(), *address.split()]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [*command, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done
