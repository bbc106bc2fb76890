# One machine with several GPUs. Not yet run on more than one GPU.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"  # hfre applies its own --precision
num_machines: 1
num_processes: 4  # one for each GPU
