# The source of aws-creates.json.gz, planned by OpenTofu 1.11.5 with the AWS
# provider 6.46.0. Exactly the resources named *_block must be blocked.

variable "pw" {
  sensitive = true
  default   = "CANARY-abc\"d<e>123"
}
resource "terraform_data" "u" {}
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_security_group" "dyn_block" {
  dynamic "ingress" {
    for_each = [22, 443]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
  }
}
resource "aws_security_group" "dyn_unknown" {
  dynamic "ingress" {
    for_each = split(",", terraform_data.u.id)
    content {
      from_port   = 22
      to_port     = 22
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
  }
}
resource "aws_security_group" "empty" { vpc_id = aws_vpc.v.id }
resource "aws_vpc_security_group_ingress_rule" "pg_block" {
  security_group_id = aws_security_group.empty.id
  ip_protocol       = "tcp"
  from_port         = 5432
  to_port           = 5432
  cidr_ipv6         = "::/0"
}
resource "aws_security_group_rule" "from_sg" {
  type                     = "ingress"
  security_group_id        = aws_security_group.empty.id
  source_security_group_id = aws_security_group.empty.id
  protocol                 = "tcp"
  from_port                = 22
  to_port                  = 22
}
resource "aws_db_instance" "unset_block" {
  instance_class = "db.t3.micro"
  engine         = "mysql"
  password       = var.pw
}
resource "aws_db_instance" "literal_block" {
  instance_class    = "db.t3.micro"
  engine            = "mysql"
  storage_encrypted = true
  password          = "CANARY-literal"
}
resource "aws_rds_cluster" "off_block" {
  engine            = "aurora-mysql"
  storage_encrypted = false
}
resource "aws_rds_cluster" "unset" { engine = "aurora-mysql" }
resource "aws_ebs_volume" "off_block" {
  availability_zone = "us-east-1a"
  size              = 1
  encrypted         = false
}
resource "aws_ebs_volume" "unset" {
  availability_zone = "us-east-1a"
  size              = 1
}
resource "aws_efs_file_system" "unset_block" {}
resource "aws_instance" "plain" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  user_data     = "#!/bin/sh\nexport X=${var.pw}\n"
}
resource "aws_instance" "off_block" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  root_block_device { encrypted = false }
}
resource "aws_launch_template" "plain" { image_id = "ami-1" }
resource "aws_sqs_queue" "plain" {}
resource "aws_sqs_queue" "off_block" { sqs_managed_sse_enabled = false }
resource "aws_sns_topic" "plain" {}
resource "aws_s3_bucket" "plain" {}
resource "aws_s3_bucket_acl" "private" {
  bucket = aws_s3_bucket.plain.id
  acl    = "private"
}
resource "aws_s3_bucket_acl" "public_block" {
  bucket = aws_s3_bucket.plain.id
  acl    = "public-read"
}
resource "aws_s3_bucket_lifecycle_configuration" "plain" {
  bucket = aws_s3_bucket.plain.id
  rule {
    id     = "a"
    status = "Enabled"
    filter {}
    expiration { days = 30 }
  }
}
data "aws_iam_policy_document" "pub" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.plain.arn}/*"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
  }
}
resource "aws_s3_bucket_policy" "deferred" {
  bucket = aws_s3_bucket.plain.id
  policy = data.aws_iam_policy_document.pub.json
}
resource "aws_kms_key" "plain" {}
resource "aws_secretsmanager_secret" "plain" {}
resource "aws_dynamodb_table" "plain" {
  name         = "ttt"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "a"
  attribute {
    name = "a"
    type = "S"
  }
}
resource "aws_iam_role" "plain" { assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }] }) }
resource "aws_iam_policy" "p" { policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] }) }
resource "aws_iam_role_policy_attachment" "own" {
  role       = aws_iam_role.plain.name
  policy_arn = aws_iam_policy.p.arn
}
resource "aws_lambda_function" "plain" {
  function_name = "f"
  role          = aws_iam_role.plain.arn
  package_type  = "Image"
  image_uri     = "a/b:1"
  environment { variables = { A = var.pw, DB_PASSWORD = "CANARY-unmarked", URL = "postgres://u:CANARY-inurl@h/db" } }
}
resource "aws_eks_cluster" "default_block" {
  name     = "c"
  role_arn = aws_iam_role.plain.arn
  vpc_config { subnet_ids = ["a", "b"] }
}
resource "aws_eks_cluster" "private" {
  name     = "c"
  role_arn = aws_iam_role.plain.arn
  vpc_config {
    subnet_ids             = ["a", "b"]
    endpoint_public_access = false
  }
}
resource "aws_cloudtrail" "plain" {
  name           = "ttt"
  s3_bucket_name = "b"
}
resource "aws_cloudwatch_log_group" "copy" { tags = { a = nonsensitive(var.pw), b = nonsensitive(base64encode(var.pw)), c = nonsensitive(jsonencode({ x = var.pw })) } }
resource "aws_ssm_parameter" "plain" {
  name  = "a"
  type  = "String"
  value = "production"
}
resource "aws_ssm_parameter" "secure" {
  name  = "b"
  type  = "SecureString"
  value = var.pw
}
resource "aws_cloudwatch_log_group" "named" { name = "production-logs" }
