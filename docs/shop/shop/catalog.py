from dataclasses import dataclass

from shop.money import format_price
from shop.taxes import add_tax


@dataclass
class Product:
    name: str
    price: float
    weight: float = 0


def price_tag(product, country):
    return f"{product.name}: {format_price(add_tax(product.price, country))}"
