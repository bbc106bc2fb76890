# Several machines. Start each with its own --machine_rank, and the first one's --main_process_ip.
# Not yet run on GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"  # hfre applies its own --precision
num_machines: 2
num_processes: 8  # one for each GPU, over all machines
main_process_port: 29500
rdzv_backend: static
same_network: true
