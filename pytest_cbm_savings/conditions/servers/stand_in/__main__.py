from .server import main
from .tools import Tools

main(Tools)
