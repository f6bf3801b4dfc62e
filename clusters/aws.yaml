# Dialect Farm on AWS. Create clusters/aws-account.yaml's stack once, then, from the project's root:
#
#   ray up clusters/aws.yaml
#   farm submit jobs/NAME.yaml --cluster clusters/aws.yaml --corpus s3://... --out s3://...
#   ray down clusters/aws.yaml      # the head is billed until this
#
# Tested against a mock of AWS only: see docs/cluster.md.
cluster_name: dialect-farm # the head's role may touch only instances with this name
max_workers: 5
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: eu-north-1
  availability_zone: eu-north-1a,eu-north-1b,eu-north-1c
  cache_stopped_nodes: false # `ray down` terminates, so no disk is left to pay for

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: { Name: dialect-farm-head }
      <<: &machine
        # The template brings the security group. Without it Ray would open SSH to the world.
        LaunchTemplate: { LaunchTemplateName: dialect-farm, Version: $Latest }
        # The newest Ubuntu 24.04 image of the region.
        ImageId: resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
        MetadataOptions: { HttpTokens: required }
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: { VolumeSize: 100, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true }
  cpu:
    min_workers: 0
    max_workers: 4 # of 16 cores each
    resources: {}
    node_config:
      <<: *machine
      InstanceType: c7i.4xlarge
      InstanceMarketOptions: { MarketType: spot }
  gpu:
    # Set both to 1 for networks and the encoder, which take a GPU only if one is up already.
    min_workers: 0
    max_workers: 0
    resources: {}
    node_config:
      <<: *machine
      InstanceType: g4dn.xlarge
      InstanceMarketOptions: { MarketType: spot }
      # Ubuntu 24.04 with NVIDIA's driver.
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
    worker_setup_commands:
      - bash ~/dialect-farm/clusters/node.sh install aws
      - ~/farm-venv/bin/python -m pip install -q -c ~/dialect-farm/requirements/pins.txt 'tensorflow[and-cuda]'

# The code alone: no corpus and no results go to the workers.
file_mounts:
  ~/dialect-farm/farm: ./farm
  ~/dialect-farm/pyproject.toml: ./pyproject.toml
  ~/dialect-farm/README.md: ./README.md
  ~/dialect-farm/requirements/pins.txt: ./requirements/pins.txt
  ~/dialect-farm/clusters/node.sh: ./clusters/node.sh
rsync_exclude: ["__pycache__"]

initialization_commands:
  - >-
    test -d ~/farm-venv || (cloud-init status --wait; sudo apt-get update -q &&
    sudo apt-get -o DPkg::Lock::Timeout=300 install -qy python3-venv)
setup_commands: []
head_setup_commands:
  - bash ~/dialect-farm/clusters/node.sh install aws # or aws,encoder, here and below
worker_setup_commands:
  - bash ~/dialect-farm/clusters/node.sh install aws
head_start_ray_commands:
  - bash ~/dialect-farm/clusters/node.sh head
worker_start_ray_commands:
  - bash ~/dialect-farm/clusters/node.sh worker $RAY_HEAD_IP
