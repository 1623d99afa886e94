---
slurm_user:
  name: slurm
  uid: 777
  gid: 778
slurm_nodes:
  - name: "{{ hostvars['n1'].ansible_hostname }}"
    NodeAddr: n1
    CPUs: "{{ hostvars['n1'].ansible_processor_vcpus }}"
    RealMemory: "{{ hostvars['n1'].ansible_memtotal_mb // 2 }}"
slurm_partitions:
  - name: debug
    Nodes: ALL
    Default: true
