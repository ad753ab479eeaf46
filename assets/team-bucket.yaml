AWSTemplateFormatVersion: "2010-09-09"
Description: A private, versioned bucket for the journal that a team's copies of refit share.

Parameters:
  BucketName:
    Type: String
    Description: The name to give as `bucket` under [team] in refit's config.

Resources:
  Journal:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName:
        Ref: BucketName
      VersioningConfiguration:
        Status: Enabled
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault:
              SSEAlgorithm: AES256
      LifecycleConfiguration:
        Rules:
          # Each renewal of a lock leaves an old version behind. Current versions are kept for ever.
          - Id: DropOldVersions
            Status: Enabled
            NoncurrentVersionExpiration:
              NoncurrentDays: 14

  OnlyOverTls:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket:
        Ref: Journal
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${BucketName}
              - Fn::Sub: arn:${AWS::Partition}:s3:::${BucketName}/*
            Condition:
              Bool:
                aws:SecureTransport: "false"

Outputs:
  Bucket:
    Value:
      Ref: Journal
