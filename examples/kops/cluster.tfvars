# The inputs of the Terraform module skyscrapers/terraform-kubernetes, read as they are.
name                 = "legacy.example.com"
environment          = "staging"
k8s_version          = "1.34.8"
k8s_data_bucket      = "example-kops-state"
vpc_id               = "vpc-0a1b2c3d"
nat_gateway_ids      = ["nat-0a", "nat-0b", "nat-0c"]
bastion_cidr         = "10.1.0.10/32"
master_instance_type = "m6i.large"
master_net_number    = "203"
worker_net_number    = "210"
utility_net_number   = "13"
max_amount_workers   = "6"

# The module asked AWS for these. They are needed only with --offline.
vpc_cidr = "10.1.0.0/16"
zones    = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
