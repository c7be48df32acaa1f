from shop.shipping import shipping_cost
from shop.taxes import add_tax


def order_total(products, country):
    goods = add_tax(sum(product.price for product in products), country)
    return goods + shipping_cost(products, country)
