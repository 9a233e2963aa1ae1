from .auditing import AuditReport as AuditReport
from .auditing import audit as audit
from .classifier import Classifier as Classifier
from .estimator import SVC as SVC
from .proofs import prove as prove
from .report import SvmReport as SvmReport
from .verification import verify as verify
