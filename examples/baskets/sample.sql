CREATE TABLE public.purchases (receipt integer, product text);

INSERT INTO public.purchases
SELECT receipt, unnest(string_to_array(products, ','))
FROM (VALUES
  (1, 'bread,butter,jam'),
  (2, 'bread,butter'),
  (3, 'bread,butter,milk'),
  (4, 'bread,milk'),
  (5, 'pasta,tomatoes,basil'),
  (6, 'pasta,tomatoes'),
  (7, 'pasta,tomatoes,bread'),
  (8, 'milk,tomatoes'),
  (9, 'bread,butter,jam,milk'),
  (10, 'milk')
) AS receipts (receipt, products);
