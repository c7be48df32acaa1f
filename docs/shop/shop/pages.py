from shop.catalog import price_tag
from shop.money import format_price
from shop.orders import order_total
from shop.payments import amount_due


def catalog_page(products, country):
    return "\n".join(price_tag(product, country) for product in products)


def basket_page(products, country):
    return f"Total: {format_price(order_total(products, country))}"


def checkout_page(products, country, payment):
    return f"To pay: {format_price(amount_due(products, country, payment))}"
