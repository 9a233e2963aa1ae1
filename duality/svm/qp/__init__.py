"""The SVM's primal and dual as two QPs, which a general solver such as OSQP solves separately."""
