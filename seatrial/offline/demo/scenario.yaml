us-west-2:
  ml.trn1.*: capacity-error
