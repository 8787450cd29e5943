- id: refund
  input: We were charged twice in May. Please refund one payment.
  vars: {plan: business}
  expected_fields: {team: billing, urgent: false}

- id: locked-out
  input: Nobody here can log in since this morning.
  vars: {plan: business}
  expected_fields: {team: access, urgent: true}

- id: locked-out-for-free
  input: URGENT! I cannot log in.
  vars: {plan: free}
  expected_fields: {team: access, urgent: false}
