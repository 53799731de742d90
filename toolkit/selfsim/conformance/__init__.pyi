from .child import ImplementationError as ImplementationError
from .report import Report as Report
from .runner import check as check
from .timing import benchmark as benchmark
from .twins import Twin as Twin
from .vectors import export as export
from .wire import schema as schema
